/* The packet syntax of Intel PT. */
#pragma once

#include "core/base/cursor.h"
#include "decoder/graph/runs.h"

enum pt_kind {
	PT_END, /* of the bytes, perhaps inside a packet */
	PT_BAD,
	PT_PSB,
	PT_PSB_END,
	PT_TNT, /* the value holds the outcomes, newest in bit 0, below a marker bit */
	PT_TIP,
	PT_TIP_ENABLE,
	PT_TIP_DISABLE,
	PT_FUP,
	PT_MODE_EXEC,
	PT_MODE_TSX,
	PT_PIP,
	PT_OVERFLOW,
	PT_TSC,
	PT_TMA,
	PT_MTC,
	PT_CYC,
	PT_CBR,
	PT_NOTE_WITH_FUP, /* PTWRITE or EXSTOP, whose address comes in a FUP that changes nothing */
	PT_OTHER,
};

/* In the values of MODE.Exec, MODE.TSX and PIP. */
enum {
	PT_64_BIT = 1,
	PT_32_BIT = 2,
	PT_ABORTED = 2,
	PT_IN_GUEST = 1
};

enum {
	PSB_SIZE = 16,
	SHORT_TNT_BITS = 6,
	LONG_TNT_BITS = 47,
	PT_MODE_HEADER = 0x99
};

/* Direct jumps and calls need no packet. More of them in a row are taken for an endless loop. */
enum {
	PT_MAX_DIRECT_BLOCKS = 1 << 16
};

struct pt_item {
	enum pt_kind kind;
	bool has_address;
	uint64_t value; /* the payload, or the whole address */
};

struct pt_parser {
	struct cursor bytes;
	uint64_t last_address;
};

struct pt_item pt_parser_next(struct pt_parser *parser);

/* Whether a FUP after `item` is the source of an event, and so the first half of a pair. */
bool pt_fup_needs_tip(struct pt_item item, bool needed_before);

/* The offset of the first PSB packet, or `size`. */
size_t pt_find_psb(const uint8_t *bytes, size_t size);

/* Appends the low `size` bytes, the lowest first. */
void pt_append(GByteArray *packets, uint64_t bytes, size_t size);

/* A PSB and the packets up to its PSBEND. */
struct pt_status {
	size_t size;		/* 0 if they are not all there */
	uint64_t time, address; /* 0 if not given */
	bool has_mode;
};

struct pt_status pt_read_status(const uint8_t *bytes, size_t size);

/*
 * Outcomes are packed as short TNT packets, the oldest lowest, so the hot loop never decodes one.
 * The flags say how far to go beyond them.
 */
struct outcome_format pt_outcome_format(bool compresses_returns);

#define PT_TO_TARGET (UINT64_C(1) << 63)
#define PT_TO_NEXT_BRANCH (UINT64_C(1) << 62)
#define PT_OUTCOMES (PT_TO_NEXT_BRANCH - 1)

enum {
	MAX_PACKED_TNTS = 3,
	PT_ONE_NOT_TAKEN = 0x04,
	PT_ONE_TAKEN = 0x06
};

static inline bool pt_holds_outcomes(uint64_t packed)
{
	return packed & PT_OUTCOMES;
}

unsigned pt_count_packed(uint64_t packed);

/* Packs the oldest outcomes of a TNT packet's value, and removes them. */
uint64_t pt_pack_outcomes(uint64_t *value);

/* Removes it from a TNT packet's value, and returns it as such a value. */
uint64_t pt_take_oldest_outcome(uint64_t *value);

/* The hot loop's two packets. It must keep this many bytes readable. */
enum {
	PT_PARSER_MARGIN = 32
};

static inline bool pt_is_short_tnt(uint8_t header)
{
	return !(header & 1) && header > 2;
}

/* The number of leading short TNT packets, even bytes above 2, up to MAX_PACKED_TNTS. */
static inline size_t pt_count_tnts(uint64_t word)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t has_outcome = ((word >> 2 & 0x3f * ones) + 0x3f * ones) >> 6;
	return __builtin_ctzll(((word | ~has_outcome) & ones) | UINT64_C(1)
									<< 8 * MAX_PACKED_TNTS) /
	       8;
}

/* How a TIP or FUP writes its address. */
struct ip_form {
	uint64_t mask; /* the bits that it replaces */
	uint8_t size;  /* of the whole packet; 0 for a reserved form */
	bool extends_sign;
};

/* By the top three bits of the header. */
extern const struct ip_form ip_forms[8];

/* By header: the form of a TIP with an address, else one of size 0 that changes nothing. */
extern const struct ip_form tip_forms[256];

/* `bytes` holds the address in its low end; the rest of it is ignored. */
static inline uint64_t pt_expand_address(uint64_t last_address, const struct ip_form *form,
					 uint64_t bytes)
{
	if (G_UNLIKELY(form->extends_sign))
		return (int64_t)(bytes << 16) >> 16;
	return last_address ^ ((last_address ^ bytes) & form->mask);
}
