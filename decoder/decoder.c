#include "decoder/decoder.h"

#include "core/base/error.h"
#include "decoder/coresight/coresight.h"
#include "decoder/flow/workers.h"
#include "decoder/perf/recording.h"

static struct source *open_trace(const struct recording *recording, const struct machine *machine,
				 const struct decode_options *options, struct stats *stats,
				 GError **error)
{
	if (recording->trace_kind == TRACE_CORESIGHT && recording->buffers->len)
		return coresight_from_recording(recording, machine, options, stats, error);

	if (recording->file->data_is_cut)
		(void)fail(error, ERROR_INPUT,
			   "the file ends before its first trace; copy it again, or record again "
			   "and let perf finish");
	else if (recording->trace_kind == TRACE_CORESIGHT)
		(void)fail(error, ERROR_EMPTY,
			   "CoreSight was set up, but the recording holds no trace; check the sink "
			   "and filter, and with --snapshot send perf a SIGUSR2");
	else
		(void)fail(error, ERROR_UNSUPPORTED,
			   "the recording holds no CoreSight trace; record with `perf record -e "
			   "cs_etm//u`, or `trace2prof record --emulate`");
	return NULL;
}

static bool decode_perf_data(const char *path, const struct decode_options *options,
			     struct machine *machine, struct profile *profile, GError **error)
{
	g_autoptr(Recording) recording = recording_read(path, machine, &profile->stats, error);
	if (!recording)
		return false;
	g_autoptr(Source) source = open_trace(recording, machine, options, &profile->stats, error);
	return source && workers_decode(source, machine, options, profile, error);
}

static bool decode_snapshot(const char *path, const struct decode_options *options,
			    struct machine *machine, struct profile *profile, GError **error)
{
	g_autoptr(Source) source = coresight_from_snapshot(path, machine, options, error);
	return source && workers_decode(source, machine, options, profile, error);
}

bool decode_recording(const char *path, const struct decode_options *options,
		      struct profile *profile, GError **error)
{
	g_autoptr(Machine) machine = machine_new(&profile->modules, options->code);
	g_autofree char *index = g_build_filename(path, "snapshot.ini", NULL);
	bool decoded = g_file_test(index, G_FILE_TEST_EXISTS)
			       ? decode_snapshot(path, options, machine, profile, error)
			       : decode_perf_data(path, options, machine, profile, error);
	if (!decoded)
		g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
	return decoded;
}
