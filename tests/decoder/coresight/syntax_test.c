/* Frames and packets, from literal bytes. */
#include "decoder/coresight/frames.h"
#include "decoder/coresight/packets.h"
#include "tests/support/etm.h"

static const struct trace_unit etm4 = {.protocol = PROTOCOL_ETM4, .idr2 = 0x488};
static const struct trace_unit ete = {.protocol = PROTOCOL_ETE, .idr0 = 1 << 29, .idr2 = 0x1088};

static const char *hex_of(const GByteArray *bytes)
{
	const char *hex = "";
	for (size_t i = 0; bytes && i < bytes->len; i++)
		hex = text("%s%02x", hex, bytes->data[i]);
	return hex;
}

TEST(frames_restore_low_bits_and_switch_ids_until_a_barrier)
{
	/* No ID yet; 0x10 at once; 0x11 after its neighbour; padding; 0x10 for the next frame. */
	struct bytes frames = etm_packets("#aabb #2101 #0203 #2304 #0605 #0107 #0008 #21 #0c "
					  "#000102030405060708090a0b0c0d0e #81 "
					  "#ffffff7fffffff7fffffff7fffffff7f");
	struct streams streams = {0};
	CHECK_EQUAL(frames_unpack(&streams, frames.data, 3), 2);
	CHECK_TEXT(hex_of(streams.by_id[0x10]), "01030304"
						"010102030405060708090a0b0c0d0f");
	CHECK_TEXT(hex_of(streams.by_id[0x11]), "0605");
	CHECK_TEXT(hex_of(streams.by_id[0]), "");
	streams_reset(&streams);
}

static struct etm_parser parser_of(const char *hex, const struct trace_unit *unit)
{
	struct bytes bytes = etm_packets(hex);
	return parser_over(bytes.data, bytes.size, unit);
}

static const char *atoms_of(uint64_t packed)
{
	struct outcomes outcomes;
	etm_outcome_format(&etm4).unpack(packed, &outcomes);
	char *atoms = until_test_ends(g_malloc0(outcomes.count + 1));
	for (size_t i = 0; i < outcomes.count; i++)
		atoms[i] = outcomes.taken[i] ? 'E' : 'N';
	return atoms;
}

TEST(atom_packets_list_their_oldest_outcome_first)
{
	CHECK_TEXT(atoms_of(0xf9d9f6), "NENENN");
	CHECK_TEXT(atoms_of(0xdfdedddc), "NEEENNNNNENEENEN");
	CHECK_TEXT(atoms_of(0xf5d7d6d5), "NNNNNNENENENENENEEEE");
	CHECK_TEXT(atoms_of(0xe1c0), "EEEEEEEEN");
	CHECK_EQUAL(strlen(atoms_of(0xd4d4d4d4d4d4d4)), 7 * 24);
	CHECK_TEXT(atoms_of(etm_outcome_format(&etm4).drop(0xe1c0, 6)), "EEN");
}

TEST(addresses_take_their_other_bits_from_the_history)
{
	struct etm_parser parser = parser_of(
		"#9d0102030405060708 #957f #9580ff #9a00001122 #92 #91 #0100 #9501", &etm4);
	const uint64_t addresses[] = {0x0807060504030404, 0x08070605040305fc, 0x080706050403fe00,
				      0x0807060522110000, 0x08070605040305fc, 0x0807060522110000};
	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
		CHECK_EQUAL(parser_next(&parser).address, addresses[i]);
	CHECK_EQUAL(parser_next(&parser).kind, PACKET_INFO);
	CHECK_EQUAL(parser_next(&parser).address, 4);
}

TEST(a_timestamp_replaces_only_the_bits_that_it_holds)
{
	struct etm_parser parser = parser_of("#02ffffffffffffffffff #0200 #038001ff01 #04", &etm4);
	const uint64_t times[] = {UINT64_MAX, UINT64_MAX << 7, UINT64_MAX << 14 | 1 << 7};
	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		CHECK_EQUAL(parser_next(&parser).kind, PACKET_TIMESTAMP);
		CHECK_EQUAL(parser.time, times[i]);
	}
	CHECK_EQUAL(parser_next(&parser).kind, PACKET_TRACE_ON);
}

TEST(the_unit_sets_the_sizes_in_a_context)
{
	struct etm_parser narrow = parser_of("#81f1070a000000", &etm4);
	struct etm_parser wide = parser_of("#81f1070100000a000000", &ete);
	struct pe_context first = parser_next(&narrow).context, second = parser_next(&wide).context;
	CU_ASSERT(first.level == 1 && first.is_64_bit && first.vmid == 7 && first.id == 10);
	CU_ASSERT(second.vmid == 0x107 && second.id == 10);
}

TEST(a_packet_is_read_whole_or_not_at_all)
{
	static const struct {
		const char *hex;
		const struct trace_unit *unit;
		enum packet_kind kind;
	} packets[] = {
		{"#000000000000000000000080", &etm4, PACKET_SYNC},
		{"#0005", &etm4, PACKET_OVERFLOW},
		{"#0003", &etm4, PACKET_DISCARD},
		{"#010f0181010203", &etm4, PACKET_INFO},
		{"#06059501", &etm4, PACKET_EXCEPTION},
		{"#069d008201020304b001000000", &etm4, PACKET_EXCEPTION},
		{"#063100", &ete, PACKET_RESET},
		{"#0e018101", &etm4, PACKET_CYCLES},
		{"#0e8101", &ete, PACKET_CYCLES},
		{"#09010203040506070809", &ete, PACKET_OTHER},
		{"#b601020304", &ete, PACKET_SOURCE_ADDRESS},
		{"#b0", &etm4, PACKET_BAD},
		{"#000080", &etm4, PACKET_BAD},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(packets); i++) {
		struct etm_parser whole = parser_of(packets[i].hex, packets[i].unit), cut = whole;
		CHECK_EQUAL(parser_next(&whole).kind, packets[i].kind);
		CHECK_EQUAL(whole.bytes.left, 0);
		cut.bytes.left--;
		CHECK_EQUAL(parser_next(&cut).kind, PACKET_END);
	}
}
