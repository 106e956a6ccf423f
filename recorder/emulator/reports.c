#include "recorder/emulator/reports.h"

#include "core/base/error.h"
#include "core/host/host.h"
#include "recorder/command/build_id_cache.h"
#include "recorder/command/program.h"
#include "recorder/command/support_files.h"
#include "recorder/vdso/image.h"
#include "recorder/vdso/qemu_vdso.h"

/* Linux lets others attach a removed segment while anyone has it. */
void *new_segment(size_t size, int *id)
{
	*id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
	if (*id < 0)
		return NULL;
	void *memory = attach_segment(*id);
	shmctl(*id, IPC_RMID, NULL);
	return memory;
}

bool fail_to_share_memory(GError **error)
{
	return fail(error, ERROR_OUTPUT,
		    "cannot share memory with QEMU: %s; each thread that is being recorded on this "
		    "machine takes a segment, so see `ipcs -m`, and the limits in `ipcs -lm` and "
		    "`ulimit -v`",
		    g_strerror(errno));
}

static bool offer_ring(struct reports *reports)
{
	int id;
	reports->spare = new_segment(sizeof(struct ring), &id);
	if (reports->spare)
		lifeline_init(&reports->spare->thread);
	reports->board->spare_ring = reports->spare ? id : RING_UNAVAILABLE;
	return reports->spare;
}

bool reports_open(struct reports *reports, GError **error)
{
	reports->regions = g_ptr_array_new_with_free_func(g_free);
	reports->paths = g_string_chunk_new(PATH_MAX);
	reports->board = new_segment(sizeof(struct board), &reports->board_id);
	if (reports->board) {
		lifeline_init(&reports->board->poster);
		lifeline_init(&reports->board->recorder);
		lifeline_hold(&reports->board->recorder);
	}
	return (reports->board && offer_ring(reports)) || fail_to_share_memory(error);
}

bool reports_find_vdso(struct reports *reports, const struct architecture *architecture,
		       GError **error)
{
	if (!architecture->vdso)
		return true;
	g_autofree char *path = find_support_file(architecture->vdso, error);
	if (path)
		reports->vdso.mapping = (struct perf_mapping){
			.size = G_SIZEOF_MEMBER(struct vdso_image, code),
			.offset = offsetof(struct vdso_image, code),
			.path = g_string_chunk_insert(reports->paths, path),
			.build_id = file_build_id(path),
		};
	return path;
}

void reports_clear(struct reports *reports)
{
	if (reports->board)
		lifeline_release(&reports->board->recorder);
	g_clear_pointer(&reports->spare, shmdt);
	g_clear_pointer(&reports->board, shmdt);
	g_clear_pointer(&reports->regions, g_ptr_array_unref);
	g_clear_pointer(&reports->paths, g_string_chunk_free);
}

struct ring *reports_take_newcomer(struct reports *reports)
{
	if (reports->board->spare_ring >= 0)
		return NULL;
	struct ring *taken = reports->spare;
	offer_ring(reports);
	return taken;
}

void reports_take_regions(struct reports *reports)
{
	struct board *board = reports->board;
	for (; board->regions_read < board->regions_written; board->regions_read++) {
		const struct posted_region *posted =
			&board->regions[board->regions_read % BOARD_REGIONS];
		const char *file =
			board->regions_read == PROGRAM_REGION && reports->unlinked_program
				? reports->unlinked_program
				: posted->path;
		struct perf_mapping mapping = {
			.start = posted->start,
			.size = posted->end - posted->start,
			.offset = posted->offset,
			.path = g_string_chunk_insert_const(
				reports->paths, *posted->path ? posted->path : ANONYMOUS_PATH),
			.build_id = file_build_id(file),
		};
		if (!mapping.build_id.size)
			mapping.code_digest = file_code_digest(file);
		const struct build_id key = perf_cache_key(&mapping.build_id, mapping.code_digest);
		build_id_cache_add(file, posted->path, &key);
		if (g_str_has_prefix(posted->path, VDSO_PATH)) {
			mapping.build_id = qemu_vdso_keep(posted->path + strlen(VDSO_PATH));
			/* Without an id, a reader would take it for this machine's. */
			mapping.path = mapping.build_id.size ? VDSO_PATH : ANONYMOUS_PATH;
		}
		const struct known_region region = {{executable_part(mapping), posted->since},
						    {mapping, posted->since}};
		g_ptr_array_add(reports->regions, g_memdup2(&region, sizeof(region)));
	}
}

const struct timed_mapping *reports_sigreturn_mapping(struct reports *reports,
						      const struct event *block)
{
	const struct timed_mapping *region = reports_mapping(reports, block);
	struct perf_mapping *vdso = &reports->vdso.mapping;
	if (!vdso->path || !g_str_equal(region->mapping.path, ANONYMOUS_PATH) ||
	    block->size != vdso->size)
		return region;
	vdso->start = vdso->start ?: block->address;
	return vdso->start == block->address ? &reports->vdso : region;
}

void reader_poll(struct reader *reader)
{
	/* Before its first event, the thread may not have taken hold yet. */
	if (reader->has_ended || !reader->ring->events_written)
		return;
	reader->has_ended = !lifeline_is_held(&reader->ring->thread);
	reader->available = reader->ring->events_written - !reader->has_ended;
}

void reader_release(const struct reader *reader)
{
	reader->ring->events_read = reader->position;
}

void reader_close(struct reader *reader)
{
	shmdt(reader->ring);
}
