/* LLVM's sample profiles as text, as `check` reads them. */
#include "tests/fuzz/checked.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_profile(read_llvm_text_profile, cursor_over(data, size));
	return 0;
}
