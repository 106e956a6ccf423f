/*
 * libtrace2prof: turns recordings into profiles, and reads branches from a trace.
 *
 * The library never exits or prints: a call returns a status, and leaves its messages in a session.
 * If an input claims or decompresses to more than memory holds, that is TRACE2PROF_ERROR_INPUT. As
 * in GLib, which the library uses, running out of memory for the profile itself aborts.
 *
 * A session serves one call at a time, from any thread. Calls on different sessions can run at
 * once. A callback may come from one of the library's threads, though never from two at a time. It
 * must return: it may not throw or longjmp.
 *
 * A struct that starts with `size` can gain fields at its end in a later version.
 * - One that you fill: zero it, and set `size` to its sizeof. A field that is 0 or NULL takes its
 *   default. So do the fields that your header lacks. If you set one that the library lacks, the
 *   call fails with TRACE2PROF_ERROR_USAGE. The library keeps no pointer after the call.
 * - One that the library fills: the fields within its `size` are there.
 * Enums can gain values.
 */
#ifndef TRACE2PROF_H
#define TRACE2PROF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's version, such as "0.1.0". */
const char *trace2prof_version(void);

/* Sessions */

enum trace2prof_status {
	TRACE2PROF_OK,
	TRACE2PROF_ERROR_USAGE,	      /* the options are wrong */
	TRACE2PROF_ERROR_INPUT,	      /* an input is unreadable, foreign or damaged */
	TRACE2PROF_ERROR_UNSUPPORTED, /* an input is valid, but cannot be taken */
	TRACE2PROF_ERROR_EMPTY,	      /* the inputs give nothing */
	TRACE2PROF_ERROR_OUTPUT,      /* an output cannot be written */
};

struct trace2prof_session;

/* Never returns NULL. */
struct trace2prof_session *trace2prof_session_new(void);

/* Takes NULL too. */
void trace2prof_session_free(struct trace2prof_session *session);

/*
 * The messages of the session's latest call, which last until its next. Each names a cause and then
 * a remedy, and spells options as the command does. They are for people, and can change.
 */

/* NULL if the call succeeded. */
const char *trace2prof_error(const struct trace2prof_session *session);

/* NULL after the last. A call can warn whether or not it succeeds. */
const char *trace2prof_warning(const struct trace2prof_session *session, size_t index);

/*
 * A message can quote a recording. This returns a copy that cannot steer a terminal, which the
 * caller passes to free().
 */
char *trace2prof_printable(const char *message);

/* Inputs */

/* Told how much of one input has been read. For each input, the last call has done == total. */
typedef void trace2prof_progress_fn(void *data, uint64_t done, uint64_t total);

/*
 * What to read, and how. Each field takes what the option of trace2prof(1) beside it takes. Arrays
 * end with NULL.
 */
struct trace2prof_input {
	size_t size;
	const char *const *paths;      /* INPUT...: perf.data by default; "-" is standard input */
	const char *const *weights;    /* --weight: a number for each path */
	const char *symfs;	       /* --symfs: the root for recorded paths */
	const char *const *binaries;   /* --binary: supplies and selects binaries */
	const char *const *debug_dirs; /* --debug-dir */
	const char *vmlinux;	       /* --vmlinux */
	const char *kallsyms;	       /* --kallsyms */
	const char *decoder;	       /* --decoder: "auto", "native" or "reference" */
	const char *itrace;	       /* --itrace: the samples to cut, such as "i1000il64" */
	const char *event;	       /* --event: whose samples count */
	const char *pids;	       /* --pid: such as "7,9" */
	const char *tids;	       /* --tid */
	const char *comms;	       /* --comm: the names of threads */
	const char *cpus;	       /* --cpu: such as "0-3,8" */
	int jobs;		       /* --jobs: one per core by default */
	int timeless;		       /* --timeless, if not 0 */
	trace2prof_progress_fn *progress;
	void *progress_data;

	/*
	 * For a CoreSight or Intel PT trace that is still being recorded. The input is its first
	 * part, and this waits for the next and returns its path, or NULL at the end. A part is a
	 * perf.data file whose threads and mappings go on from those before. The first is read
	 * until the end, and each other until the next call.
	 */
	const char *(*next_part)(void *data);
	void *next_part_data;

	const char *within; /* --within: a function's name */
	const char *call;   /* --call: the number of one of its calls */
	const char *time;   /* --time: such as "5ms,1.5s" */
};

/* Exporting */

/* What to write. Likewise, each field is an option. A file named "-" is standard output. */
struct trace2prof_output {
	size_t size;
	const char *path;	 /* --output: this or `directory` is needed */
	const char *directory;	 /* --output-dir: a profile of each binary */
	const char *format;	 /* --format: "pprof" by default */
	const char *gcc_version; /* --gcc-version */
	const char *stats;	 /* --stats: a file for JSON on what was decoded and lost */
	const char *depfile;	 /* --depfile */
	int context_sensitive;	 /* --context-sensitive, if not 0 */
	int strict;		 /* --strict, if not 0: damaged trace is an error */
	const char *max_stacks;	 /* --max-stacks: a number */
	const char *max_calls;	 /* --max-calls: a number */
};

/*
 * Does what `trace2prof export` does. Each file appears whole or not at all, and an empty profile
 * is never written. A pipe without a reader is an error, and raises no SIGPIPE, unless the calling
 * thread has blocked that signal, for which it then stays pending.
 */
enum trace2prof_status trace2prof_export(struct trace2prof_session *session,
					 const struct trace2prof_input *input,
					 const struct trace2prof_output *output);

/* The formats, and a line about each. The default has index 0, and NULL follows the last. */
const char *trace2prof_format_name(size_t index);
const char *trace2prof_format_summary(size_t index);

/* Does what `trace2prof report` does, and writes to `path` as an export would. */
enum trace2prof_status trace2prof_report(struct trace2prof_session *session,
					 const struct trace2prof_input *input, const char *path,
					 bool as_json);

/* Which calls to measure. Likewise, each field is an option. */
struct trace2prof_calls_query {
	size_t size;
	const char *function; /* --function: this is needed */
	const char *slowest;  /* --slowest: a number */
	const char *sort;     /* --sort: "instructions", "cycles", "time" or "elapsed" */
};

/* Does what `trace2prof calls` does with one trace, and writes to `path` as an export would. */
enum trace2prof_status trace2prof_calls(struct trace2prof_session *session,
					const struct trace2prof_input *input,
					const struct trace2prof_calls_query *query,
					const char *path, bool as_json);

/*
 * Does what `trace2prof diff` does. The input has two paths, the old and the new. The output's
 * `format` is "text" (the default), "json" or "flamegraph", and its `path` is "-" by default. With
 * `strict`, lost trace is an error. Sets `percent`, unless it is NULL, to the growth of the total.
 */
enum trace2prof_status trace2prof_diff(struct trace2prof_session *session,
				       const struct trace2prof_input *input,
				       const struct trace2prof_output *output, double *percent);

/* Checking a compiler's profile */

struct trace2prof_check_input {
	size_t size;
	const char *profile;	       /* PROFILE: exported as "llvm", "llvm-text" or "gcc" */
	const char *binary;	       /* --binary: a later build */
	const char *const *debug_dirs; /* --debug-dir */
};

/*
 * Does what `trace2prof check` does, and writes to `path` as an export would. Sets `percent` to how
 * much of the profile still matches, from 0 to 100. Either of the two may be NULL.
 */
enum trace2prof_status trace2prof_check(struct trace2prof_session *session,
					const struct trace2prof_check_input *input,
					const char *path, bool as_json, double *percent);

/* Reading branches */

enum trace2prof_branch_kind {
	TRACE2PROF_BRANCH_UNKNOWN,
	TRACE2PROF_BRANCH_CONDITIONAL,
	TRACE2PROF_BRANCH_JUMP,
	TRACE2PROF_BRANCH_INDIRECT_JUMP,
	TRACE2PROF_BRANCH_CALL,
	TRACE2PROF_BRANCH_INDIRECT_CALL,
	TRACE2PROF_BRANCH_RETURN,
	TRACE2PROF_BRANCH_EXCEPTION_RETURN,
};

/* A taken branch. It comes in arrays, so it never grows. */
struct trace2prof_branch {
	uint64_t from, to; /* `to` is 0 if the trace does not give it */
	enum trace2prof_branch_kind kind;
};

enum trace2prof_sample_kind {
	TRACE2PROF_SAMPLE_INSTRUCTION, /* from iNi: just before the instruction at `address` ran */
	TRACE2PROF_SAMPLE_BRANCH,      /* from b: `address` is the source of its first branch */
};

/* The code that a process, and the kernel, had mapped at the time of a sample. */
struct trace2prof_space;

/* Addresses are virtual. */
struct trace2prof_sample {
	size_t size;
	enum trace2prof_sample_kind kind;
	int32_t pid, tid, cpu; /* each -1 if unknown */
	const char *comm;      /* the thread's last name */
	uint64_t time;	       /* in nanoseconds of the recording's clock; 0 if it has none */
	uint64_t address;
	const struct trace2prof_branch *branches; /* from lN or b; the newest first */
	size_t branch_count;
	const uint64_t *callers; /* from gN: up to N - 1 return addresses, the innermost first */
	size_t caller_count;
	struct trace2prof_space *space;
};

/* The sample, and all that it points to, lasts until this returns. False ends the reading. */
typedef bool trace2prof_sample_fn(void *data, const struct trace2prof_sample *sample);

/*
 * Gives `take` the samples that `trace2prof branches` prints, in time order. The input is one
 * CoreSight or Intel PT trace. Its `itrace` is "i100000il64" by default, and "b" gives every taken
 * branch. It is an error if there is no sample, and none if `take` ends the reading.
 */
enum trace2prof_status trace2prof_read_samples(struct trace2prof_session *session,
					       const struct trace2prof_input *input,
					       trace2prof_sample_fn *take, void *data);

/*
 * These write the same samples, as `trace2prof branches` and `trace2prof inject` do. A reader that
 * leaves a pipe early ends the work, and is no error.
 */
enum trace2prof_status trace2prof_write_branches(struct trace2prof_session *session,
						 const struct trace2prof_input *input,
						 FILE *stream);
enum trace2prof_status trace2prof_inject(struct trace2prof_session *session,
					 const struct trace2prof_input *input, const char *path);

struct trace2prof_module {
	size_t size;
	const char *path;     /* as recorded; not always a file, as with "[vdso]" */
	const char *build_id; /* as recorded, in hex; "" if there is none */
};

/*
 * Returns the module at an address, and sets `offset` to the place in its file; in the kernel's
 * image and modules, to the distance from where they start. Returns NULL, and sets 0, if no code is
 * mapped there. Call it from `take`. A module keeps its pointer until the reading ends.
 */
const struct trace2prof_module *trace2prof_locate(struct trace2prof_space *space, uint64_t address,
						  uint64_t *offset);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
