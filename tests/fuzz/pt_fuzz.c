/* Intel PT, from its spans, snapshots and switches through both engines and the walk. */
#include "decoder/pt/pt.h"
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	decode_input(data, size, TRACE_INTEL_PT, pt_from_recording);
	return 0;
}
