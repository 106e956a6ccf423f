/* A JIT compiler's log of its code. */
#include "core/base/array.h"
#include "symbolize/jit/jitdump.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_code code;
	g_autoptr(Binary) binary = jitdump_open(fuzz_file(data, size), &code, NULL);
	if (!binary)
		return 0;
	ARRAY_FOREACH(struct jit_load, load, code.loads) {
		g_assert(load->size && load->offset + load->size <= size);
		for (uint64_t at = 0; at < load->size; at += 1 + at / 2) {
			const struct frame *frame = binary_frame_at(binary, load->offset + at);
			g_assert(frame && *frame->function->name && strlen(frame->file) < size);
		}
	}
	g_array_unref(code.loads);
	return 0;
}
