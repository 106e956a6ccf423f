#include "recorder/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/error.h"

enum {
	PART_SIZE = 8 << 20, /* in bytes of trace */
};

static struct perf_writer *open_part(struct trace_file *file, const struct perf_event_attr *event,
				     GError **error)
{
	file->part = memfd_create("trace", MFD_CLOEXEC);
	FILE *stream = file->part < 0 ? NULL : fdopen(fcntl(file->part, F_DUPFD_CLOEXEC, 0), "w");
	if (stream)
		return perf_writer_new_piped(stream, "the trace to memory", event,
					     file->architecture->name);
	g_set_error(error, ERROR_DOMAIN, ERROR_OUTPUT,
		    "cannot keep trace in memory: %s; see `ulimit -n`", g_strerror(errno));
	return NULL;
}

static bool open_writer(struct trace_file *file, const char *path, GError **error)
{
	const struct protocol *protocol = file->architecture->protocol;
	const struct perf_event_attr event = {
		.type = PMU_TYPE,
		.config = protocol->config,
		.sample_period = MAX(file->strobe_period, 1),
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	struct perf_writer *writer =
		path ? perf_writer_new(path, &event, file->architecture->name, error)
		     : open_part(file, &event, error);
	if (!writer)
		return false;
	perf_write_emulator_clock(writer);
	perf_write_trace_info(writer, protocol->kind, protocol->info, protocol->info_count);
	g_clear_pointer(&file->writer, perf_writer_free);
	file->writer = writer;
	file->trace_size = 0;
	return true;
}

struct trace_file *trace_file_new(const char *path, const struct architecture *architecture,
				  uint64_t strobe_period, GError **error)
{
	struct trace_file *file = g_new(struct trace_file, 1);
	*file = (struct trace_file){
		.architecture = architecture,
		.strobe_period = strobe_period,
		.processes = g_hash_table_new(NULL, NULL),
		.tracers = g_hash_table_new(NULL, NULL),
		.part = -1,
	};
	if (open_writer(file, path, error))
		return file;
	trace_file_free(file);
	return NULL;
}

void trace_file_note_unrecorded(struct trace_file *file, uint32_t pid, unsigned threads)
{
	if (threads)
		perf_write_lost_threads(file->writer, (struct perf_thread){pid, pid}, threads);
}

bool trace_file_finish(struct trace_file *file, GError **error)
{
	return perf_writer_finish(file->writer, error);
}

void trace_file_free(struct trace_file *file)
{
	g_clear_pointer(&file->writer, perf_writer_free);
	if (file->part >= 0)
		close(file->part);
	g_hash_table_unref(file->tracers);
	g_hash_table_unref(file->processes);
	g_free(file);
}

bool trace_file_has_full_part(const struct trace_file *file)
{
	return file->part >= 0 && file->trace_size >= PART_SIZE;
}

int trace_file_take_part(struct trace_file *file, GError **error)
{
	int part = file->part;
	struct perf_writer *writer = g_steal_pointer(&file->writer);
	bool is_taken = open_writer(file, NULL, error) && perf_writer_finish(writer, error);
	if (file->writer)
		perf_writer_free(writer);
	else /* the tracers still need one to end in */
		file->writer = writer;
	if (is_taken)
		return part;
	close(part);
	return -1;
}
