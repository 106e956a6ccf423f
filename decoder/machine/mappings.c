#include "decoder/machine/mappings.h"

#include "core/base/array.h"
#include "decoder/machine/moved_text.h"

static const struct build_id no_id;

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
					       "[anon:", "[heap]",    "[stack"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(path, prefixes[i]))
			return true;
	return false;
}

/* A memfd counts as deleted, as do most files in hugetlbfs, wherever that is mounted. */
bool mappings_may_be_copy(const char *path, const struct build_id *id)
{
	return !id->size &&
	       (is_anonymous(path) || g_str_has_suffix(path, " (deleted)") ||
		g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/dev/hugepages") ||
		g_str_has_prefix(path, "/mnt/huge"));
}

static bool is_moved_text(const struct machine *machine, int32_t pid, const char *path,
			  const struct build_id *id, struct extent recorded)
{
	const struct space *space = machine_latest_space(machine, pid);
	if (pid == KERNEL_PID || !space || !mappings_may_be_copy(path, id))
		return false;
	const struct mapping *old = space_find(space, recorded.start);
	return !(old && g_str_equal(old->module->path, path)) &&
	       moved_text_replaces(machine->code, space, recorded);
}

/* The record's offset field holds the address of the symbol in the path. Old ones start at 0. */
static struct extent kernel_extent(struct extent recorded)
{
	uint64_t symbol = recorded.offset, before = symbol - recorded.start;
	struct extent extent = {recorded.start, recorded.size, 0};
	if (symbol && before < recorded.size)
		extent = (struct extent){symbol, recorded.size - before, 0};
	else if (symbol && -before < MAX_KERNEL_SIZE)
		extent.offset = -before;
	extent.size = MIN(extent.size, MAX_KERNEL_SIZE);
	return extent;
}

/* A module's size includes its data, which since Linux 6.4 lies elsewhere. */
static uint64_t size_up_to_next(const struct boot *boot, struct extent extent)
{
	uint64_t size = extent.size;
	ARRAY_FOREACH(struct placement, other, boot->placements)
		if (other->start > extent.start)
			size = MIN(size, other->start - extent.start);
	return size;
}

static void add_kernel_part(struct machine *machine, struct sample_id who, struct module *module,
			    struct extent extent)
{
	enum module_kind kind = module_kind(module);
	if (kind == MODULE_KERNEL)
		extent = kernel_extent(extent);
	else
		extent = (struct extent){extent.start, MIN(extent.size, MAX_KERNEL_SIZE), 0};
	if (!extent.start) /* hidden by kptr_restrict */
		return;
	struct placement placement = {module, extent.start - extent.offset,
				      extent.size + extent.offset, NULL};
	if (kind != MODULE_KSYMBOL && !who.time)
		extent.size = size_up_to_next(&machine->boot, extent);
	g_array_append_val(machine->boot.placements, placement);
	machine_map(machine, who, module, extent);
}

static const struct space *current_space(const struct machine *machine, struct sample_id who)
{
	return task_space(machine_task(machine, who.tid, who.time), who.time);
}

static bool holds_jit_code(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	return mapping && module_kind(mapping->module) == MODULE_JIT;
}

/* The kernel reports anonymous memory anew when it grows or changes its permissions, which
 * leaves the functions of a jitdump where they are. */
static void add_anonymous(struct machine *machine, struct sample_id who, struct extent recorded)
{
	g_autofree char *path = g_strdup_printf(JIT_PATH "%d.map", who.pid);
	struct module *module = modules_intern(machine->modules, path, &no_id);
	uint64_t end = recorded.start + MIN(recorded.size, UINT64_MAX - recorded.start);
	machine_see(machine, who);
	for (uint64_t at = recorded.start; at < end;) {
		const struct mapping *kept = space_next(current_space(machine, who), at);
		while (kept && kept->extent.start < end && !path_names_jitdump(kept->module->path))
			kept = space_next(current_space(machine, who), mapping_end(kept));
		/* Going through every function at each change would take quadratic time. */
		if (at == recorded.start && kept && kept->extent.start < end &&
		    holds_jit_code(current_space(machine, who), at) &&
		    holds_jit_code(current_space(machine, who), end - 1))
			return;
		uint64_t stop = kept ? CLAMP(kept->extent.start, at, end) : end;
		uint64_t next = kept ? mapping_end(kept) : end;
		machine_map(machine, who, module,
			    (struct extent){at, stop - at, at & MAX_FILE_OFFSET});
		at = next;
	}
}

struct module *mappings_add(struct machine *machine, struct sample_id who, const char *path,
			    const struct build_id *id, struct extent recorded)
{
	if (is_moved_text(machine, who.pid, path, id, recorded))
		return NULL;
	if (who.pid != KERNEL_PID && is_anonymous(path)) {
		add_anonymous(machine, who, recorded);
		return NULL;
	}
	if (g_str_has_prefix(path, KERNEL_PATH) && !recorded.start && !recorded.offset) {
		/* Its address is hidden, but names that come by address still find their code. */
		machine_map(machine, who, modules_intern(machine->modules, UNPLACED_PATH, &no_id),
			    (struct extent){~MAX_FILE_OFFSET, MAX_FILE_OFFSET, 0});
		return NULL;
	}
	if (g_str_equal(path, KERNEL_PATH))
		path = KERNEL_PATH "_text";
	struct module *module = modules_intern(machine->modules, path, id);
	module->is_kernel |= who.pid == KERNEL_PID && module->index;
	if (who.pid == KERNEL_PID && module_kind(module) != MODULE_FILE)
		add_kernel_part(machine, who, module, recorded);
	else
		machine_map(machine, who, module, recorded);
	return module;
}

void mappings_add_jit(struct machine *machine, struct sample_id who, const char *path,
		      const struct build_id *id, struct extent extent)
{
	const struct mapping *old = space_find(current_space(machine, who), extent.start);
	const struct code_provider *code = machine->code;
	/* V8 logs the routines that are built into its own binary too. */
	if (!old || module_kind(old->module) != MODULE_FILE ||
	    !code->bytes(code->self, old->module, &(size_t){0}))
		machine_map(machine, who, modules_intern(machine->modules, path, id), extent);
}

struct completion {
	struct machine *machine;
	const struct build_id *id;
};

static void add_unrecorded(void *self, const char *path, uint64_t start, uint64_t size)
{
	const struct completion *completion = self;
	mappings_add(completion->machine, (struct sample_id){KERNEL_PID, -1, 0}, path,
		     g_str_has_prefix(path, KERNEL_PATH) ? completion->id : &no_id,
		     (struct extent){start, size, 0});
}

void mappings_complete_kernel(struct machine *machine, const struct build_id *id)
{
	machine->code->list_unrecorded(machine->code->self, &machine->boot, add_unrecorded,
				       &(struct completion){machine, id});
}
