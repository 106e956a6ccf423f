#include "tests/support/etm.h"

enum {
	KIND_CORESIGHT = 3,
	EXCEPTION_CALL = 2,
	EXCEPTION_IRQ = 14,
	FRAME = 16,
	MAX_BUFFERS = 256,
};

struct encoder {
	GString *out;
	uint64_t history[3];
	uint64_t time;
	bool has_time;
};

static struct etm_setup setup;
static uint64_t buffer_ends[MAX_BUFFERS];

static void describe_unit(GArray *words, uint64_t version, int32_t cpu)
{
	const uint64_t idr0 = 0x28000ea1, idr1 = 0x4100f433;
	const uint64_t idr2 = 0x1088 | (uint64_t)setup.traces_waits << 31, devarch = 0x47705a13;
	g_array_append_vals(words,
			    WORDS(setup.is_ete ? 0x5050505050505050 : 0x4040404040404040, cpu));
	if (version)
		g_array_append_vals(words, WORDS(8 + setup.is_ete));
	g_array_append_vals(words,
			    WORDS(setup.config, trace_id_of(cpu) | (version == 2 ? 1U << 31 : 0),
				  idr0, setup.is_ete ? 0x4100fff0 : idr1, idr2,
				  setup.speculation_depth, 0xcc));
	if (setup.is_ete)
		g_array_append_vals(words, WORDS(devarch));
	if (version)
		g_array_append_vals(words, WORDS(setup.has_kernel_clock));
}

void etm_begin(struct etm_setup new_setup)
{
	setup = new_setup;
	setup.config |= setup.config & CONFIG_VMID ? 0 : CONFIG_CONTEXT_ID;
	setup.has_frames |= !setup.is_ete;
	memset(buffer_ends, 0, sizeof(buffer_ends));
	perf_begin(setup.layout);
	perf_clock(0, 1, 0);
	uint64_t version = setup.version ? *setup.version : 1;
	g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
	g_array_append_vals(words, WORDS(version, UINT64_C(8) << 32 | ETM_CPUS, 0));
	for (int32_t cpu = 0; cpu < ETM_CPUS; cpu++)
		describe_unit(words, version, cpu);
	perf_trace_info(KIND_CORESIGHT, (uint64_t *)words->data, words->len);
}

static void put(struct encoder *encoder, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		g_string_append_c(encoder->out, value >> 8 * i);
}

/* Writes the longest packet that starts `atoms`, and returns how many it holds. */
static size_t put_atom_packet(struct encoder *encoder, const char *atoms)
{
	static const struct {
		const char *atoms;
		uint8_t header;
	} patterns[] = {{"NNNNN", 0xd5}, {"NENEN", 0xd6}, {"ENENE", 0xd7}, {"NEEEE", 0xf5},
			{"NEEE", 0xdc},	 {"NNNN", 0xdd},  {"NENE", 0xde},  {"ENEN", 0xdf}};
	size_t available = strnlen(atoms, 24), taken = 0;
	while (taken + 1 < available && atoms[taken] == 'E')
		taken++;
	if (taken >= 3) {
		put(encoder, (atoms[taken] == 'E' ? 0xc0 : 0xe0) + taken - 3, 1);
		return taken + 1;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		if (!strncmp(atoms, patterns[i].atoms, strlen(patterns[i].atoms))) {
			put(encoder, patterns[i].header, 1);
			return strlen(patterns[i].atoms);
		}
	}
	size_t count = MIN(available, 3);
	uint8_t header = (uint8_t[]){0, 0xf6, 0xd8, 0xf8}[count];
	for (size_t i = 0; i < count; i++)
		header |= (atoms[i] == 'E') << i;
	put(encoder, header, 1);
	return count;
}

static void remember(struct encoder *encoder, uint64_t address)
{
	memmove(encoder->history + 1, encoder->history, 2 * sizeof(address));
	encoder->history[0] = address;
}

/* The header is that of the 32-bit form; the 64-bit one is three higher. */
static void put_long_address(struct encoder *encoder, uint8_t header, uint64_t address)
{
	bool is_64_bit = (address ^ encoder->history[0]) >> 32;
	put(encoder, header + 3 * is_64_bit, 1);
	put(encoder, address >> 2 & 0x7f, 1);
	put(encoder, address >> 9 & 0x7f, 1);
	put(encoder, address >> 16, is_64_bit ? 6 : 2);
}

static void put_address(struct encoder *encoder, uint64_t address)
{
	size_t entry = 0;
	while (entry < 3 && encoder->history[entry] != address)
		entry++;
	uint64_t changed = address ^ encoder->history[0], low = address >> 2 & 0x7f;
	if (entry < 3)
		put(encoder, 0x90 + entry, 1);
	else if (!(changed >> 9))
		put(encoder, 0x95 | low << 8, 2);
	else if (!(changed >> 17))
		put(encoder, 0x8095 | low << 8 | address >> 9 << 16, 3);
	else
		put_long_address(encoder, 0x9a, address);
	remember(encoder, address);
}

static uint64_t number(const char *digits)
{
	return digits ? g_ascii_strtoull(digits, NULL, 0) : 0;
}

static uint64_t address_named(const char *word)
{
	return g_ascii_isdigit(*word) ? number(word) : address_of(word);
}

static void put_context(struct encoder *encoder, const char *word)
{
	const uint8_t non_secure_64_bit = 0x30;
	g_auto(GStrv) parts = g_strsplit(word, "/", 3);
	if (g_str_equal(parts[0], "context")) {
		put(encoder, 0x81, 1);
	} else {
		put_long_address(encoder, 0x82, address_named(parts[0]));
		remember(encoder, address_named(parts[0]));
	}
	put(encoder,
	    (setup.config & CONFIG_VMID ? 0x40 : 0x80) | non_secure_64_bit | number(parts[2]), 1);
	put(encoder, number(parts[1]), 4);
}

static void put_exception(struct encoder *encoder, const char *word)
{
	uint8_t type = *word == 's' ? EXCEPTION_CALL : EXCEPTION_IRQ;
	put(encoder, 0x06, 1);
	put(encoder, type << 1 | (word[3] == '=' ? 0x40 : 0x01), 1);
	put_address(encoder, address_named(word + 4));
}

/* The same forms as other addresses, under other headers. */
static void put_source_address(struct encoder *encoder, uint64_t address)
{
	size_t start = encoder->out->len;
	put_address(encoder, address);
	uint8_t *header = (uint8_t *)encoder->out->str + start;
	static const uint8_t source_headers[] = {
		[0x90] = 0xb0, 0xb1, 0xb2, [0x95] = 0xb4, [0x9a] = 0xb6, [0x9d] = 0xb8};
	*header = source_headers[*header];
}

static void put_timestamp(struct encoder *encoder, uint64_t time)
{
	bool has_cycles = setup.config & CONFIG_CYCLES;
	uint64_t needed = encoder->has_time ? time ^ encoder->time : time;
	put(encoder, 0x02 + has_cycles, 1);
	for (unsigned shift = 0, more = 0x80; more; shift += 7) {
		more = shift < 56 && needed >> (shift + 7) ? 0x80 : 0;
		put(encoder, (time >> shift & (shift < 56 ? 0x7f : 0xff)) | more, 1);
	}
	if (has_cycles)
		put(encoder, 0x0185, 2);
	encoder->time = time;
	encoder->has_time = true;
}

static void put_sync(struct encoder *encoder)
{
	*encoder = (struct encoder){.out = encoder->out};
	put(encoder, 0, 8);
	put(encoder, 0x80000000, 4);
	if (setup.config & CONFIG_CYCLES)
		put(encoder, 0x10010901, 4);
	else
		put(encoder, 0x000101, 3);
}

static void put_word(struct encoder *encoder, const char *word)
{
	if (*word == 'E' || *word == 'N')
		while (*word)
			word += put_atom_packet(encoder, word);
	else if (*word == '#')
		for (word++; *word; word += 2)
			put(encoder,
			    g_ascii_xdigit_value(word[0]) << 4 | g_ascii_xdigit_value(word[1]), 1);
	else if (g_str_equal(word, "sync"))
		put_sync(encoder);
	else if (g_str_equal(word, "on"))
		put(encoder, 0x04, 1);
	else if (g_str_equal(word, "overflow"))
		put(encoder, 0x0500, 2);
	else if (g_str_has_prefix(word, "time:"))
		put_timestamp(encoder, number(word + strlen("time:")));
	else if (g_str_has_prefix(word, "from:"))
		put_source_address(encoder, address_named(word + strlen("from:")));
	else if (strpbrk(word, ":="))
		put_exception(encoder, word);
	else if (strchr(word, '/'))
		put_context(encoder, word);
	else
		put_address(encoder, address_named(word));
}

static struct bytes finished(GString *string)
{
	size_t size = string->len;
	return (struct bytes){until_test_ends(g_string_free(string, false)), size};
}

struct bytes etm_packets(const char *words)
{
	struct encoder encoder = {.out = g_string_new("")};
	g_auto(GStrv) list = g_strsplit_set(words, " ", -1);
	for (char **word = list; *word; word++)
		if (**word)
			put_word(&encoder, *word);
	return finished(encoder.out);
}

struct tagged_byte {
	uint8_t id, value;
};

/* Returns how many bytes went into the frame. */
static size_t pack_frame(uint8_t *frame, const struct tagged_byte *bytes, uint8_t *id)
{
	size_t used = 0;
	for (size_t i = 0; i < FRAME; i += 2) {
		bool has_odd_byte = i + 2 < FRAME, flag;
		bool changes_late =
			has_odd_byte && bytes[used].id == *id && bytes[used + 1].id != *id;
		if (changes_late || bytes[used].id != *id) {
			*id = bytes[used + changes_late].id;
			frame[i] = *id << 1 | 1;
			flag = changes_late;
		} else {
			frame[i] = bytes[used].value & ~1;
			flag = bytes[used++].value & 1;
		}
		frame[FRAME - 1] |= flag << i / 2;
		if (has_odd_byte)
			frame[i + 1] = bytes[used++].value;
	}
	return used;
}

struct bytes etm_frames(const struct stream *streams, size_t count, size_t turn)
{
	size_t total = 0, filled = 0;
	for (size_t i = 0; i < count; i++)
		total += streams[i].bytes.size;
	struct tagged_byte *bytes = until_test_ends(g_new0(struct tagged_byte, total + FRAME));
	for (size_t start = 0; filled < total; start += turn)
		for (const struct stream *stream = streams; stream < streams + count; stream++)
			for (size_t i = start; i < MIN(start + turn, stream->bytes.size); i++)
				bytes[filled++] =
					(struct tagged_byte){stream->id, stream->bytes.data[i]};

	GString *frames = g_string_new("");
	uint8_t id = 0;
	for (size_t used = 0; used < total;) {
		uint8_t frame[FRAME] = {0};
		used += pack_frame(frame, bytes + used, &id);
		g_string_append_len(frames, (char *)frame, FRAME);
	}
	return finished(frames);
}

struct bytes etm_sink_bytes(int32_t cpu, const char *words)
{
	struct stream stream = {trace_id_of(cpu), etm_packets(words)};
	return setup.has_frames ? etm_frames(&stream, 1, FRAME) : stream.bytes;
}

void etm_write_bytes(struct origin origin, struct bytes bytes, uint64_t flags)
{
	uint64_t *end = &buffer_ends[(setup.per_thread ? origin.tid : origin.cpu) % MAX_BUFFERS];
	perf_announce(origin, *end, bytes.size,
		      flags | (setup.has_frames ? 0 : PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW));
	origin.cpu = setup.per_thread ? -1 : origin.cpu;
	perf_payload(origin, *end, bytes.data, bytes.size);
	*end += bytes.size;
	perf_save("perf.data");
}

void etm_write(struct origin origin, const char *words)
{
	etm_write_bytes(origin, etm_sink_bytes(origin.cpu, words), 0);
}

struct bytes bytes_joined(struct bytes first, struct bytes second)
{
	GString *both = g_string_new_len((const char *)first.data, first.size);
	return finished(g_string_append_len(both, (const char *)second.data, second.size));
}
