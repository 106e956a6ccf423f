/* Samples as text, the way `perf script -F ip,brstack --show-mmap-events` prints them. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/table.h"
#include "core/base/text.h"
#include "core/output/output.h"
#include "library/branches/stream.h"

enum {
	BUFFER_SIZE = 256 << 10,
	ADDRESS_WIDTH = 16,
	LONGEST_ENTRY = 64, /* of a branch or a frame */
	LONGEST_SAMPLE = 2 * (MAX_ITRACE_DEPTH + 1) * LONGEST_ENTRY,
};

DEFINE_TABLE2(printed_starts, const struct module *, module, uint64_t, offset, uint64_t start);

struct script {
	struct sample_listener listener;
	const struct itrace *itrace;
	FILE *stream;
	struct binaries *binaries;
	const struct space *space, *kernel; /* of the last sample */
	GHashTable *printed_spaces;
	struct space *layout;	      /* all printed mappings, each over those before */
	struct printed_starts starts; /* where each module and offset was last said to lie */
	GPtrArray *warnings;	      /* NULL once overlapping code needs no warning */
	int first_errno;
	char *buffer, *end;
};

static void check(struct script *script, bool succeeded)
{
	if (!succeeded && !script->first_errno)
		script->first_errno = errno;
}

static void flush(struct script *script)
{
	size_t size = script->end - script->buffer;
	check(script, fwrite(script->buffer, 1, size, script->stream) == size);
	script->end = script->buffer;
}

static void print_mapping(struct script *script, int32_t pid, int32_t tid,
			  const struct mapping *mapping)
{
	struct perf_mapping shown = mapping_for_readers(script->binaries, mapping);
	g_autofree char *id = build_id_text(&shown.build_id);
	g_autofree char *identity = *id ? g_strconcat("<", id, ">", NULL) : g_strdup("00:00 0 0");
	g_autofree char *path = without_controls(shown.path);
	g_autofree char *line =
		g_strdup_printf("PERF_RECORD_MMAP2 %d/%d: [0x%" PRIx64 "(0x%" PRIx64 ") @ %#" PRIx64
				" %s]: r-xp %s\n",
				pid, tid, shown.start, shown.size, shown.offset, identity, path);
	flush(script);
	check(script, fputs(line, script->stream) >= 0);
}

static void warn_of_overlap(struct script *script, const struct mapping *mapping)
{
	if (script->warnings)
		warn(script->warnings,
		     "%s shares addresses with other code, and llvm-profgen cannot tell their "
		     "samples apart; for it, select a program with --binary, --pid or --comm",
		     mapping->module->path);
	script->warnings = NULL;
}

/*
 * Samples do not name their process, so readers go by the latest mapping of an address, or of a
 * binary. A mapping is printed again when another process has changed either.
 */
static void print_space(struct script *script, int32_t pid, int32_t tid, const struct space *space)
{
	bool is_new = g_hash_table_add(script->printed_spaces, (void *)space);
	g_autoptr(GArray) mappings = mappings_in_reading_order(space);
	ARRAY_FOREACH(const struct mapping, mapping, mappings) {
		struct printed_starts_entry *slot = printed_starts_get(
			&script->starts, mapping->module, mapping->extent.offset);
		bool conflicts = space_conflicts(script->layout, mapping);
		if (conflicts && pid != KERNEL_PID)
			warn_of_overlap(script, mapping);
		if (is_new || conflicts || slot->start != mapping->extent.start) {
			print_mapping(script, pid, tid, mapping);
			space_map(script->layout, mapping);
		}
		slot->start = mapping->extent.start;
	}
}

static void print_spaces(struct script *script, const struct raw_sample *sample)
{
	if (sample->kernel != script->kernel)
		print_space(script, KERNEL_PID, 0, sample->kernel);
	if (sample->space != script->space && sample->space != sample->kernel)
		print_space(script, sample->task->pid, sample->task->tid, sample->space);
	script->kernel = sample->kernel;
	script->space = sample->space;
}

/* A long trace has a billion of these, on which printf would spend a minute. */
static inline char *put_hex(char *at, uint64_t number, size_t width)
{
	size_t digits = (g_bit_storage(number) + 3) / 4;
	for (; width > digits; width--)
		*at++ = ' ';
	for (size_t i = digits; i--; number >>= 4)
		at[i] = "0123456789abcdef"[number & 15];
	return at + digits;
}

static char *put_branch(char *at, const struct raw_branch *branch)
{
	static const char *const endings[] = {
		[BRANCH_UNKNOWN] = " ",	   [BRANCH_CONDITIONAL] = "COND ",
		[BRANCH_JUMP] = "UNCOND ", [BRANCH_INDIRECT_JUMP] = "IND ",
		[BRANCH_CALL] = "CALL ",   [BRANCH_INDIRECT_CALL] = "IND_CALL ",
		[BRANCH_RETURN] = "RET ",  [BRANCH_EXCEPTION_RETURN] = "ERET ",
	};
	at = put_hex(stpcpy(at, " 0x"), branch->from, 0);
	at = put_hex(stpcpy(at, "/0x"), branch->to, 0);
	return stpcpy(stpcpy(at, "/-/-/-/0/"), endings[branch->kind]);
}

static char *put_chain(char *at, const struct raw_sample *sample)
{
	at = put_hex(stpcpy(at, "\n\t"), sample->address, ADDRESS_WIDTH);
	for (size_t i = 0; i < sample->caller_count; i++)
		at = put_hex(stpcpy(at, "\n\t"), sample->callers[i], ADDRESS_WIDTH);
	return stpcpy(at, "\n");
}

static bool take(struct sample_listener *listener, G_GNUC_UNUSED enum sample_kind kind,
		 const struct raw_sample *sample)
{
	struct script *script = (struct script *)listener;
	print_spaces(script, sample);
	char *at = script->itrace->stack_depth
			   ? put_chain(script->end, sample)
			   : put_hex(stpcpy(script->end, " "), sample->address, ADDRESS_WIDTH);
	for (size_t i = 0; i < sample->branch_count; i++)
		at = put_branch(at, &sample->branches[i]);
	/* llvm-profgen would take an address that ends its line for a frame. */
	if (!sample->branch_count && script->itrace->branch_depth)
		*at++ = ' ';
	script->end = stpcpy(at, "\n");
	if (script->end - script->buffer >= BUFFER_SIZE)
		flush(script);
	return !script->first_errno;
}

static bool begin(struct sample_listener *listener, G_GNUC_UNUSED const struct trace_facts *facts,
		  G_GNUC_UNUSED GError **error)
{
	struct script *script = (struct script *)listener;
	script->printed_spaces = g_hash_table_new(NULL, NULL);
	script->layout = space_new(0, NULL);
	printed_starts_init(&script->starts);
	script->end = script->buffer = g_malloc(BUFFER_SIZE + LONGEST_SAMPLE);
	return true;
}

static void end(struct sample_listener *listener)
{
	struct script *script = (struct script *)listener;
	flush(script);
	check(script, !fflush(script->stream));
	g_hash_table_unref(script->printed_spaces);
	space_free(script->layout);
	printed_starts_clear(&script->starts);
	g_free(script->buffer);
}

bool script_write(const struct input_options *options, FILE *stream, GPtrArray *warnings,
		  GError **error)
{
	g_autoptr(Binaries) binaries = binaries_new(&options->search, error);
	struct script script = {.listener = {begin, take, end},
				.itrace = &options->decoding.itrace,
				.stream = stream,
				.binaries = binaries,
				.warnings = options->search.given ? NULL : warnings};
	if (!binaries || (stream == stdout && !output_check_writable("-", error)) ||
	    !stream_samples(options, binaries, &script.listener, warnings, error))
		return false;
	return !script.first_errno || script.first_errno == EPIPE ||
	       fail(error, ERROR_OUTPUT,
		    "cannot write %s: %s; choose a writable place with enough room",
		    stream == stdout ? "standard output" : "the samples",
		    g_strerror(script.first_errno));
}
