/* The public functions that cut samples from a trace. */
#include <unistd.h>

#include "core/base/error.h"
#include "library/branches/stream.h"
#include "library/options.h"
#include "library/session.h"

struct trace2prof_space {
	const struct space *user, *kernel;
	GHashTable *modules; /* from each that was asked for to its struct trace2prof_module */
};

struct sample_reader {
	struct sample_listener listener;
	trace2prof_sample_fn *take;
	void *data;
	bool is_timed;
	struct trace2prof_space space;
	struct trace2prof_branch branches[MAX_ITRACE_DEPTH];
};

static struct trace2prof_module *public_module_new(const struct module *module)
{
	struct trace2prof_module *public = g_new(struct trace2prof_module, 1);
	struct build_id id = build_id_unpadded(&module->build_id);
	*public = (struct trace2prof_module){sizeof(*public), module->path, build_id_text(&id)};
	return public;
}

static void public_module_free(void *pointer)
{
	struct trace2prof_module *public = pointer;
	g_free((char *)public->build_id);
	g_free(public);
}

const struct trace2prof_module *trace2prof_locate(struct trace2prof_space *space, uint64_t address,
						  uint64_t *offset)
{
	const struct mapping *mapping =
		space_find(space->user, address) ?: space_find(space->kernel, address);
	*offset = mapping ? mapping_offset(mapping, address) : 0;
	if (!mapping)
		return NULL;
	struct trace2prof_module *public = g_hash_table_lookup(space->modules, mapping->module);
	if (!public) {
		public = public_module_new(mapping->module);
		g_hash_table_insert(space->modules, (void *)mapping->module, public);
	}
	return public;
}

static struct trace2prof_branch public_branch(const struct raw_branch *branch)
{
	static const enum trace2prof_branch_kind kinds[] = {
		[BRANCH_UNKNOWN] = TRACE2PROF_BRANCH_UNKNOWN,
		[BRANCH_CONDITIONAL] = TRACE2PROF_BRANCH_CONDITIONAL,
		[BRANCH_JUMP] = TRACE2PROF_BRANCH_JUMP,
		[BRANCH_INDIRECT_JUMP] = TRACE2PROF_BRANCH_INDIRECT_JUMP,
		[BRANCH_CALL] = TRACE2PROF_BRANCH_CALL,
		[BRANCH_INDIRECT_CALL] = TRACE2PROF_BRANCH_INDIRECT_CALL,
		[BRANCH_RETURN] = TRACE2PROF_BRANCH_RETURN,
		[BRANCH_EXCEPTION_RETURN] = TRACE2PROF_BRANCH_EXCEPTION_RETURN,
	};
	return (struct trace2prof_branch){branch->from, branch->to, kinds[branch->kind]};
}

static bool relay(struct sample_listener *listener, enum sample_kind kind,
		  const struct raw_sample *raw)
{
	struct sample_reader *reader = (struct sample_reader *)listener;
	for (size_t i = 0; i < raw->branch_count; i++)
		reader->branches[i] = public_branch(&raw->branches[i]);
	reader->space.user = raw->space;
	reader->space.kernel = raw->kernel;
	struct trace2prof_sample sample = {
		.size = sizeof(sample),
		.kind = kind == SAMPLE_BRANCH ? TRACE2PROF_SAMPLE_BRANCH
					      : TRACE2PROF_SAMPLE_INSTRUCTION,
		.pid = raw->task->pid,
		.tid = raw->task->tid,
		.cpu = raw->cpu,
		.comm = raw->task->name,
		.time = reader->is_timed ? raw->time : 0,
		.address = raw->address,
		.branches = reader->branches,
		.branch_count = raw->branch_count,
		.callers = raw->callers,
		.caller_count = raw->caller_count,
		.space = &reader->space,
	};
	return reader->take(reader->data, &sample);
}

static bool begin(struct sample_listener *listener, const struct trace_facts *facts,
		  G_GNUC_UNUSED GError **error)
{
	struct sample_reader *reader = (struct sample_reader *)listener;
	reader->is_timed = facts->is_timed;
	reader->space.modules = g_hash_table_new_full(NULL, NULL, NULL, public_module_free);
	return true;
}

static void end(struct sample_listener *listener)
{
	g_hash_table_unref(((struct sample_reader *)listener)->space.modules);
}

static bool read_samples(const struct trace2prof_input *input, struct sample_reader *reader,
			 GPtrArray *warnings, GError **error)
{
	if (!reader->take)
		return fail(error, ERROR_USAGE, "the trace2prof_sample_fn is NULL; pass one");
	g_auto(ParsedInput) parsed = {0};
	if (!input_parse_for_samples(&parsed, input, error))
		return false;
	g_autoptr(Binaries) binaries = binaries_new(&parsed.options.search, error);
	return binaries &&
	       stream_samples(&parsed.options, binaries, &reader->listener, warnings, error);
}

enum trace2prof_status trace2prof_read_samples(struct trace2prof_session *session,
					       const struct trace2prof_input *input,
					       trace2prof_sample_fn *take, void *data)
{
	struct sample_reader reader = {.listener = {begin, relay, end}, .take = take, .data = data};
	session_begin(session);
	read_samples(input, &reader, session->warnings, &session->error);
	return session_end(session);
}

enum trace2prof_status trace2prof_write_branches(struct trace2prof_session *session,
						 const struct trace2prof_input *input, FILE *stream)
{
	session_begin_writing(session);
	g_auto(ParsedInput) parsed = {0};
	if (input_parse_for_samples(&parsed, input, &session->error))
		script_write(&parsed.options, stream, session->warnings, &session->error);
	return session_end(session);
}

static bool check_binary_output(const char *path, GError **error)
{
	if (!g_strcmp0(path, "-") && isatty(STDOUT_FILENO))
		return fail(error, ERROR_USAGE,
			    "samples are not text, and standard output is a terminal; add a pipe, "
			    "or name a file with -o");
	return path ||
	       fail(error, ERROR_USAGE, "no output is named; add -o FILE, or -o - for a pipe");
}

enum trace2prof_status trace2prof_inject(struct trace2prof_session *session,
					 const struct trace2prof_input *input, const char *path)
{
	session_begin_writing(session);
	g_auto(ParsedInput) parsed = {0};
	if (input_parse_for_samples(&parsed, input, &session->error) &&
	    check_binary_output(path, &session->error))
		inject_write(&parsed.options, path, session->warnings, &session->error);
	return session_end(session);
}
