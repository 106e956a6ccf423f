#include "exporter/formats.h"

#include "core/base/error.h"
#include "core/profile/stored/stored.h"

static bool write_counts(const struct writer_input *input, GString *out, GError **error)
{
	return stored_write(input->profile, out, error);
}

const struct format formats[] = {
	{"pprof", "call stacks for pprof (the default)", write_pprof, .has_stacks = true,
	 .has_calls = true, .has_threads = true},
	{"flamegraph", "a flame graph, as one HTML file", write_flamegraph, .has_stacks = true,
	 .has_calls = true, .has_threads = true},
	{"folded", "call stacks as text, for other flame graph tools", write_folded,
	 .has_stacks = true},
	{"timeline", "each call of a trace, as Chrome's JSON for Perfetto or speedscope",
	 write_timeline, .is_timeline = true},
	{"llvm", "an LLVM sample profile of one binary, for clang and rustc", write_llvm,
	 .is_per_binary = true, .can_sum = true, .extension = ".prof"},
	{"llvm-text", "an LLVM sample profile of one binary, as text", write_llvm_text,
	 .is_per_binary = true, .can_sum = true, .extension = ".prof.txt"},
	{"gcc", "a GCC AutoFDO profile of one binary", write_gcc, .is_per_binary = true,
	 .can_sum = true, .extension = ".afdo"},
	{"bolt", "BOLT's pre-aggregated records of one binary", write_bolt, .is_per_binary = true,
	 .extension = ".pa"},
	{"order", "the functions of one binary that ran, for lld's --symbol-ordering-file",
	 write_order, .is_per_binary = true, .extension = ".order"},
	{"ranges", "AutoFDO's text of ranges and branches", write_ranges, .has_stacks = false},
	{"counts", "everything, without symbols: to keep, merge and export later", write_counts,
	 .has_stacks = true, .has_calls = true, .has_threads = true, .is_stored = true},
	{"callgrind", "costs by instruction and line, with calls and jumps, for KCachegrind",
	 write_callgrind, .has_call_graph = true},
	{"lcov", "the coverage of lines, functions and branches, for genhtml", write_lcov,
	 .skips_system = true},
	{0},
};

const struct format *format_named(const char *name, GError **error)
{
	g_autoptr(GString) known = g_string_new("");
	for (const struct format *format = formats; format->name; format++) {
		if (g_str_equal(format->name, name))
			return format;
		g_string_append_printf(known, "%s%s", known->len ? ", " : "", format->name);
	}
	(void)fail(error, ERROR_USAGE, "there is no format \"%s\"; choose one of %s", name,
		   known->str);
	return NULL;
}
