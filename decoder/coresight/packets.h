/* The packet syntax of ETMv4 and ETE instruction trace. */
#pragma once

#include "core/perf_data/clock.h"
#include "decoder/coresight/units.h"
#include "decoder/graph/runs.h"

enum packet_kind {
	PACKET_END, /* of the bytes, perhaps inside a packet */
	PACKET_BAD, /* also any that only speculative, data or conditional trace may hold */
	PACKET_SYNC,
	PACKET_INFO,
	PACKET_TRACE_ON,
	PACKET_ATOMS,
	PACKET_ADDRESS,
	PACKET_SOURCE_ADDRESS,
	PACKET_CONTEXT,
	PACKET_EXCEPTION, /* with its address */
	PACKET_RESET,	  /* ETE's exceptions without one: a reset, or a failed transaction */
	PACKET_TIMESTAMP,
	PACKET_CYCLES,
	PACKET_OVERFLOW,
	PACKET_DISCARD,
	PACKET_OTHER, /* says nothing of control flow */
};

enum {
	EXCEPTION_CALL = 2,
	SYNC_SIZE = 12
};

struct pe_context {
	uint8_t level;
	bool is_64_bit, has_vmid, has_id;
	uint32_t vmid, id;
};

struct etm_packet {
	enum packet_kind kind;
	uint64_t atoms; /* in etm_outcome_format */
	uint64_t address;
	uint32_t cycles;
	bool has_context;
	struct pe_context context;
	uint8_t exception;
	bool address_is_target; /* of the branch before the exception */
};

struct etm_parser {
	struct cursor bytes;
	uint64_t history[3]; /* the latest addresses */
	trace_time_t time;
	uint32_t cycle_threshold; /* which cycle counts leave out */
	const struct trace_unit *unit;
};

struct etm_parser parser_over(const uint8_t *bytes, size_t size, const struct trace_unit *unit);
struct etm_packet parser_next(struct etm_parser *parser);

/* Moves to the next synchronization packet, or the end. */
void parser_seek_sync(struct etm_parser *parser);

bool is_sync(const uint8_t *bytes);

enum {
	CONTEXT_SIZE = 2,
	MAX_RESTART_SIZE = 48
};

/*
 * These write a context of AArch64 code, and all packets that give a new decoder that context and
 * a history, after which it awaits an address. They return the size.
 */
size_t write_context(uint8_t *packet, uint8_t level);
size_t write_restart(uint8_t *packets, const uint64_t history[3], uint8_t level);

/*
 * Outcomes are packed as the atom packets themselves, up to seven, so the hot loop never decodes
 * one. The top byte counts the outcomes already used. Atom bytes always have bits 6 and 7 set, so
 * clearing one of these in the first can say what follows the atoms in the trace.
 */
struct outcome_format etm_outcome_format(const struct trace_unit *unit);

enum {
	MAX_PACKED_ATOM_BYTES = 7,
	BEFORE_ADDRESS = 0x80,
	BEFORE_ATOMS = 0x40,
	ATOM_FLAGS = BEFORE_ADDRESS | BEFORE_ATOMS,
	ONE_NOT_TAKEN = 0xf6,
	ONE_TAKEN = 0xf7
};

/* The hot loop's packets. It must keep this many bytes readable. */
enum {
	HEADER_64 = 0x9d,
	PARSER_MARGIN = 16
};

/* The number of leading atom packets in eight bytes, up to MAX_PACKED_ATOM_BYTES. */
static inline size_t count_atom_bytes(uint64_t word)
{
	uint64_t other_packets = ~(word & word << 1) & 0x8080808080808080;
	return __builtin_ctzll(other_packets | UINT64_C(0x80) << 8 * MAX_PACKED_ATOM_BYTES) / 8;
}

/* An A64 address packet of up to 32 bits. */
struct address_form {
	uint32_t mask; /* the bits that it replaces */
	uint8_t size;  /* 0 for any other packet */
	uint8_t entry; /* of the history, for the other bits */
	uint16_t second_byte;
};

/* By header, and bit 7 of the byte after it. */
extern const struct address_form address_forms[256][2];

static inline const struct address_form *address_form_of(const uint8_t *packet)
{
	return &address_forms[packet[0]][packet[1] >> 7];
}

static inline uint64_t push_address(uint64_t history[3], uint64_t address)
{
	history[2] = history[1];
	history[1] = history[0];
	return history[0] = address;
}

/* Branch-free, since the forms follow one another unpredictably. */
static inline uint64_t expand_address(const uint64_t history[3], const struct address_form *form,
				      const uint8_t *packet)
{
	uint32_t bytes = load_u32(packet + 1);
	uint32_t bits = (bytes & 0x7f) << 2 | (bytes & form->second_byte) << 1;
	bits |= bytes & 0xffff0000 & (uint32_t)((int32_t)form->mask >> 31);
	return (history[form->entry] & ~(uint64_t)form->mask) | (bits & form->mask);
}

/* Of a HEADER_64 packet, which calls between libraries need. */
static inline uint64_t long_address(const uint8_t *packet)
{
	uint64_t bytes = load_u64(packet + 1);
	return (bytes & ~0xffff) | (bytes & 0x7f00) << 1 | (bytes & 0x7f) << 2;
}
