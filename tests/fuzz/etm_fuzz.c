/* CoreSight trace of every protocol, from its header through both engines and the walk. */
#include "decoder/coresight/coresight.h"
#include "tests/fuzz/decoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	decode_input(data, size, TRACE_CORESIGHT, coresight_from_recording);
	return 0;
}
