/* Stored counts. The input lacks the checksum, which is added here so that damage gets past it. */
#include <libdeflate.h>

#include "core/profile/stored/layout.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/summed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) whole = g_string_new_len((const char *)data, size);
	uint32_t checksum = GUINT32_TO_LE(libdeflate_crc32(0, data, size));
	g_string_append_c(whole, CHECKSUM_TAG);
	g_string_append_len(whole, (const char *)&checksum, sizeof(checksum));

	struct cursor file = cursor_over(whole->str, whole->len);
	g_autoptr(Profile) first = profile_new(), second = profile_new();
	if (stored_read(file, first, NULL) && stored_read(file, second, NULL))
		check_summed(first, second, size % 3);
	return 0;
}
