#include "library/options.h"

#include <sys/resource.h>

#include "core/base/error.h"

enum {
	MAX_WORKERS = 1024,
	ADDRESSES_PER_WORKER = 256 << 20,
	LARGEST_STRUCT = 4096, /* any more is a size that was never set */
};

bool sized_copy(void *zeroed, size_t size, const void *given, const char *name, GError **error)
{
	if (!given)
		return fail(error, ERROR_USAGE, "the %s is NULL; pass one", name);
	size_t given_size = *(const size_t *)given;
	if (!given_size || given_size % sizeof(size_t) || given_size > LARGEST_STRUCT)
		return fail(error, ERROR_USAGE, "%s.size is %zu; set it to the struct's sizeof",
			    name, given_size);
	for (size_t i = size; i < given_size; i++)
		if (((const char *)given)[i])
			return fail(error, ERROR_USAGE,
				    "%s has a field at byte %zu that libtrace2prof %s lacks; leave "
				    "it 0, or install a newer library",
				    name, i, TRACE2PROF_VERSION);
	memcpy(zeroed, given, MIN(size, given_size));
	return true;
}

static const char *const *unless_empty(const char *const *array)
{
	return array && *array ? array : NULL;
}

static bool list_inputs(struct input_list *list, const struct trace2prof_input *input,
			GError **error)
{
	static const char *const default_paths[] = {"perf.data", NULL};
	if (input->paths && !*input->paths)
		return fail(error, ERROR_USAGE, "trace2prof_input.paths is empty; name an input");
	return input_list_fill(list, input->paths ?: default_paths, unless_empty(input->weights),
			       error);
}

static bool count_workers(int jobs, unsigned *workers, GError **error)
{
	unsigned wanted = jobs ? (unsigned)jobs : MIN(g_get_num_processors(), MAX_WORKERS);
	/* Under `ulimit -v`, the threads' stacks and heaps must leave room for the work. */
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	getrlimit(RLIMIT_AS, &limit);
	*workers = CLAMP(limit.rlim_cur / ADDRESSES_PER_WORKER, 1, wanted);
	return wanted <= MAX_WORKERS ||
	       fail(error, ERROR_USAGE, "-j takes a number from 1 to %d", MAX_WORKERS);
}

static bool parse_engine(const char *name, enum engine *engine, GError **error)
{
	static const char *const names[] = {[ENGINE_AUTO] = "auto",
					    [ENGINE_NATIVE] = "native",
					    [ENGINE_REFERENCE] = "reference"};
	for (*engine = 0; *engine < G_N_ELEMENTS(names); ++*engine)
		if (g_str_equal(name, names[*engine]))
			return true;
	return fail(error, ERROR_USAGE,
		    "there is no decoder \"%s\"; choose auto, native or reference", name);
}

bool input_parse(struct parsed_input *zeroed, const struct trace2prof_input *given, GError **error)
{
	struct trace2prof_input input = {0};
	struct input_list *list = &zeroed->list;
	if (!sized_copy(&input, sizeof(input), given, "trace2prof_input", error) ||
	    !list_inputs(list, &input, error))
		return false;
	zeroed->itrace = input.itrace ?: "";
	zeroed->options = (struct input_options){
		.paths = (const char *const *)list->paths->pdata,
		.weights = (const uint64_t *)list->weights->data,
		.listings = (const char *const *)list->listings->pdata,
		.search = {.symfs = input.symfs,
			   .given = unless_empty(input.binaries),
			   .debug_dirs = unless_empty(input.debug_dirs),
			   .vmlinux = input.vmlinux,
			   .kallsyms = input.kallsyms},
		.decoding = {.timeless = input.timeless,
			     .event = input.event,
			     .progress = input.progress,
			     .progress_data = input.progress_data,
			     .next_part = input.next_part,
			     .next_part_data = input.next_part_data},
	};
	struct decode_options *decoding = &zeroed->options.decoding;
	return count_workers(input.jobs, &decoding->workers, error) &&
	       parse_engine(input.decoder ?: "auto", &decoding->engine, error) &&
	       scope_parse(&decoding->scope, input.pids, input.tids, input.comms, input.cpus,
			   error) &&
	       excerpt_parse(&decoding->excerpt, input.within, input.call, input.time, error);
}

static bool check_unweighted(const struct input_options *options, GError **error)
{
	return options->weights[0] == 1 ||
	       fail(error, ERROR_USAGE, "a weight is only for inputs that are summed; drop it");
}

static bool choose_samples(const char *text, struct decode_options *options, GError **error)
{
	struct itrace *itrace = &options->itrace;
	bool is_valid = itrace_parse(itrace, text, error) &&
			(itrace_has_samples(itrace) || itrace_parse(itrace, DEFAULT_ITRACE, error));
	options->timeless |= itrace->timeless;
	return is_valid;
}

bool input_parse_for_samples(struct parsed_input *zeroed, const struct trace2prof_input *given,
			     GError **error)
{
	return input_parse(zeroed, given, error) && check_unweighted(&zeroed->options, error) &&
	       choose_samples(zeroed->itrace, &zeroed->options.decoding, error);
}

void parsed_input_clear(struct parsed_input *parsed)
{
	scope_clear(&parsed->options.decoding.scope);
	input_list_clear(&parsed->list);
}
