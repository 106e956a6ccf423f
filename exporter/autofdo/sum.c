#include "exporter/autofdo/sum.h"

#include "core/base/error.h"

static void add_line(struct sample_profile *sum, struct sample_function *function,
		     const struct sample_line *line)
{
	struct sample_line *total = sample_profile_line(sum, function, line->site);
	total->count += line->count;
	total->is_counted |= line->is_counted;
	total->loop_count += line->loop_count;
	if (!line->targets)
		return;
	ARRAY_FOREACH(const struct sample_target, target, line->targets)
		sample_line_target(total, sample_profile_name(sum, target->name))->count +=
			target->count;
}

static void add_functions(struct sample_profile *sum, struct sample_function *caller,
			  const GPtrArray *functions)
{
	for (size_t i = 0; i < functions->len; i++) {
		const struct sample_function *function = g_ptr_array_index(functions, i);
		struct sample_function *total = sample_profile_function(
			sum, caller, function->site, sample_profile_name(sum, function->name));
		total->total += function->total;
		total->head += function->head;
		total->checksum = total->checksum ?: function->checksum;
		/* Another program's `main` numbers its probes differently, but its callees count.
		 */
		for (size_t k = 0;
		     total->checksum == function->checksum && k < function->lines->len; k++)
			add_line(sum, total, g_ptr_array_index(function->lines, k));
		add_functions(sum, total, function->inlinees);
	}
}

static bool add_profile(struct sample_profile *sum, const struct sample_profile *part,
			const struct module *module, GError **error)
{
	if (sum->is_probe_based != part->is_probe_based ||
	    sum->is_flow_sensitive != part->is_flow_sensitive)
		return fail(error, ERROR_INPUT,
			    "%s was built with other profiling flags than the binaries before it; "
			    "build all alike, or write a profile for each with --output-dir",
			    module->path);
	add_functions(sum, NULL, part->functions);
	GHashTableIter names;
	g_hash_table_iter_init(&names, part->uncounted);
	for (void *name; g_hash_table_iter_next(&names, &name, NULL);)
		g_hash_table_add(sum->uncounted, name);
	return true;
}

struct sample_profile *sum_of_binaries(const struct writer_input *input, samples_fn *samples_of,
				       void *data, GError **error)
{
	if (input->modules->len == 1)
		return samples_of(input, data, error);
	g_autoptr(SampleProfile) sum = NULL;
	for (size_t i = 0; i < input->modules->len; i++) {
		g_autoptr(GPtrArray) one = g_ptr_array_new();
		g_ptr_array_add(one, input->modules->pdata[i]);
		struct writer_input own = *input;
		own.modules = one;
		g_autoptr(GError) reason = NULL;
		g_autoptr(SampleProfile) part = samples_of(&own, data, &reason);
		if (!part)
			warn(input->warnings, "left out: %s", reason->message);
		else if (!sum)
			sum = g_steal_pointer(&part);
		else if (!add_profile(sum, part, one->pdata[0], error))
			return NULL;
	}
	if (sum)
		sample_profile_sort(sum);
	else
		(void)fail(
			error, ERROR_EMPTY,
			"none of the binaries can have a profile; mend the causes in the warnings");
	return g_steal_pointer(&sum);
}
