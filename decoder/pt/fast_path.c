#include "decoder/pt/fast_path.h"

#include "decoder/graph/fast_path.h"

/* Some short TNT packets, and the TIP after them. Either may be absent. */
struct group {
	uint64_t outcomes; /* 0 if both are */
	uint64_t target;   /* 0 without a TIP */
	const uint8_t *tip, *end;
	uint64_t last_address; /* after the TIP */
};

static inline struct group read_group(const uint8_t *at, uint64_t last_address)
{
	uint64_t word = load_u64(at);
	size_t count = pt_count_tnts(word);
	const struct ip_form *form = &tip_forms[at[count]];
	uint64_t has_tip = -(uint64_t)(form->size != 0);
	last_address = pt_expand_address(last_address, form, load_u64(at + count + 1));
	return (struct group){(word & ~(UINT64_MAX << 8 * count)) | (PT_TO_TARGET & has_tip),
			      last_address & has_tip, at + count, at + count + form->size,
			      last_address};
}

static bool follow_groups(struct packet_reader *reader, struct walk *walk, const uint8_t *limit)
{
	struct fast_path path = fast_path_begin(walk);
	const uint8_t *at = reader->at;
	uint64_t last_address = reader->history[0], left = 0;
	while (at < limit) {
		struct group group = read_group(at, last_address);
		if (G_UNLIKELY(!group.outcomes))
			break;
		left = fast_path_follow(&path, group.outcomes, group.target, true);
		if (G_UNLIKELY(left)) {
			at = group.tip;
			break;
		}
		at = group.end;
		last_address = group.last_address;
	}
	fast_path_end(&path);
	*reader = (struct packet_reader){at, {last_address}, left, follow_groups};
	return at >= limit && !left;
}

uint64_t pt_flow_fast_path(struct pt_parser *parser, struct walk *walk)
{
	struct cursor *bytes = &parser->bytes;
	if (bytes->left <= PT_PARSER_MARGIN)
		return 0;
	struct packet_reader reader = {bytes->at, {parser->last_address}, .follow = follow_groups};
	uint64_t left = fast_path_read(walk, &reader, bytes->at + bytes->left - PT_PARSER_MARGIN);
	parser->last_address = reader.history[0];
	cursor_take(bytes, reader.at - bytes->at);
	return left;
}
