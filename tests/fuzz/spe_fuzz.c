/* Arm SPE packets. A record reads the same whatever follows it, and damage never stalls a reader.
 */
#include "decoder/spe/packets.h"
#include "tests/fuzz/fuzz.h"

static void check_alone(const uint8_t *bytes, size_t size, const struct spe_record *expected)
{
	struct spe_record record;
	struct cursor whole = cursor_over(bytes, size), cut = cursor_over(bytes, size - 1);
	g_assert(spe_read_record(&cut, &record) == SPE_INCOMPLETE);
	g_assert(spe_read_record(&whole, &record) == SPE_RECORD && !whole.left);
	g_assert(record.address == expected->address && record.target == expected->target &&
		 record.time == expected->time && record.tid == expected->tid);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (struct cursor bytes = cursor_over(data, size);;) {
		struct cursor before = bytes;
		struct spe_record record;
		enum spe_result result = spe_read_record(&bytes, &record);
		if (result == SPE_INCOMPLETE)
			return 0;
		g_assert(bytes.left < before.left);
		if (result == SPE_RECORD)
			check_alone(before.at, before.left - bytes.left, &record);
	}
}
