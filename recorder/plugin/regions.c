/*
 * The program's own system calls tell of most regions. For the rest, such as those that QEMU maps
 * at the start, we read the kernel's list, which takes as long as the process has mappings.
 */
#include "recorder/plugin/regions.h"

#include <elf.h>
#include <string.h>

#include "recorder/plugin/report.h"

enum {
	GUEST_PAGE = 4096
};

struct known {
	struct region region;
	bool is_posted;
	uint32_t number; /* once it is */
};

uint64_t guest_base;

static GMutex lock;
static GTree *by_address;    /* of struct known as keys, which are disjoint */
static uint64_t last_change; /* the time */

static struct known *known_at(GTreeNode *node)
{
	return node ? g_tree_node_key(node) : NULL;
}

static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct known *a = left, *b = right;
	return (a->region.end > b->region.end) - (a->region.end < b->region.end);
}

static GTreeNode *first_ending_after(uint64_t address)
{
	return g_tree_upper_bound(by_address, &(struct known){.region.end = address});
}

static void known_free(void *pointer)
{
	struct known *known = pointer;
	g_free(known->region.path);
	g_free(known);
}

/* Adds what `whole` has between two addresses, where nothing else is. */
static struct known *add_part(struct known whole, uint64_t start, uint64_t end)
{
	struct region *region = &whole.region;
	start = MAX(start, region->start);
	region->offset += *region->path ? start - region->start : 0;
	region->start = start;
	region->end = MIN(end, region->end);
	if (region->start >= region->end)
		return NULL;
	region->path = g_strdup(region->path);
	struct known *part = g_memdup2(&whole, sizeof(whole));
	g_tree_insert(by_address, part, NULL);
	return part;
}

static void remove_between(uint64_t start, uint64_t end)
{
	last_change = MAX(last_change, reporter.time);
	for (struct known *old;
	     (old = known_at(first_ending_after(start))) && old->region.start < end;) {
		g_tree_steal(by_address, old);
		add_part(*old, 0, start);
		add_part(*old, end, UINT64_MAX);
		known_free(old);
	}
}

static uint64_t whole_pages(uint64_t size)
{
	return (size + GUEST_PAGE - 1) / GUEST_PAGE * GUEST_PAGE;
}

void regions_forget(uint64_t start, uint64_t size)
{
	g_mutex_lock(&lock);
	remove_between(start, start + whole_pages(size));
	g_mutex_unlock(&lock);
}

void regions_map(uint64_t start, uint64_t size, char *path, uint64_t offset)
{
	const struct region region = {start, start + whole_pages(size), path ? offset : 0,
				      reporter.time, path ?: ""};
	g_mutex_lock(&lock);
	remove_between(region.start, region.end);
	add_part((struct known){.region = region}, 0, UINT64_MAX);
	g_mutex_unlock(&lock);
}

/* Parses "start-end permissions offset device inode path". The path points into `line`. */
static struct region parse(char *line)
{
	struct region region = {0};
	region.start = g_ascii_strtoull(line, &line, 16) - guest_base;
	region.end = g_ascii_strtoull(line + strlen("-"), &line, 16) - guest_base;
	region.offset = g_ascii_strtoull(line + strlen(" rwxp "), &line, 16);
	region.path = strchrnul(line, '/');
	return region;
}

static char *unescape(const char *path)
{
	GString *text = g_string_new(path);
	g_string_replace(text, "\\012", "\n", 0);
	return g_string_free(text, false);
}

/* QEMU's vDSO takes one page. */
static bool is_in_vdso(uint64_t address)
{
	const char *page = (const char *)(address - address % GUEST_PAGE + guest_base);
	return !memcmp(page, "\177ELF", 4) &&
	       memmem(page, GUEST_PAGE, "linux-vdso.so.1", sizeof("linux-vdso.so.1"));
}

static struct region vdso_region(uint64_t address)
{
	g_autofree char *qemu = g_file_read_link("/proc/self/exe", NULL);
	uint64_t page = address - address % GUEST_PAGE;
	return (struct region){.start = page,
			       .end = page + GUEST_PAGE,
			       .path = g_strconcat(VDSO_PATH, qemu, NULL)};
}

static struct region ask_kernel(uint64_t address)
{
	g_autofree char *maps = NULL;
	g_file_get_contents("/proc/thread-self/maps", &maps, NULL, NULL);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		struct region region = parse(line);
		if (region.start <= address && address < region.end) {
			if (!*region.path && is_in_vdso(address))
				return vdso_region(address);
			region.path = unescape(region.path);
			return region;
		}
	}
	/* The program has left us no descriptor or no /proc, so its page stays nameless. */
	uint64_t page = address - address % GUEST_PAGE;
	return (struct region){.start = page, .end = page + GUEST_PAGE, .path = g_strdup("")};
}

/* `head` is where a file's first bytes are mapped. Returns 0 unless that file has a loader. */
static uint64_t entry_of(const struct region *head)
{
	const Elf64_Ehdr *header = (const void *)(head->start + guest_base);
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > head->end - head->start)
		return 0;
	const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
	bool has_loader = false;
	for (size_t i = 0; i < header->e_phnum; i++) {
		has_loader |= segments[i].p_type == PT_INTERP; /* which comes before any PT_LOAD */
		if (has_loader && segments[i].p_type == PT_LOAD)
			return head->start + header->e_entry -
			       (segments[i].p_vaddr - segments[i].p_offset);
	}
	return 0;
}

/* QEMU and its C library name a loader too, but only their code is mapped as executable. */
uint64_t regions_dynamic_entry(void)
{
	g_autofree char *maps = NULL;
	g_file_get_contents("/proc/thread-self/maps", &maps, NULL, NULL);
	const char *path = "";
	uint64_t entry = 0;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *permissions = strchrnul(line, ' ');
		struct region region = parse(line);
		/* A small file's first page can be mapped once for each segment. */
		if (*region.path && !g_str_equal(region.path, path)) {
			path = region.path;
			bool is_head = !region.offset && g_str_has_prefix(permissions, " r");
			entry = is_head ? entry_of(&region) : 0;
		}
		if (entry && region.start <= entry && entry < region.end && permissions[3] != 'x')
			return entry;
	}
	return 0;
}

static struct known *find(uint64_t address)
{
	GTreeNode *node = first_ending_after(address);
	struct known *above = known_at(node);
	if (above && above->region.start <= address)
		return above;
	/* The kernel joins neighbours that are alike, so its answer can overlap them. */
	struct known *below =
		known_at(node ? g_tree_node_previous(node) : g_tree_node_last(by_address));
	struct region region = ask_kernel(address);
	region.since = last_change;
	struct known *found =
		add_part((struct known){.region = region}, below ? below->region.end : 0,
			 above ? above->region.start : UINT64_MAX);
	g_free(region.path);
	return found;
}

uint32_t regions_number(uint64_t address)
{
	g_mutex_lock(&lock);
	/* Only the kernel's own last page has no end that can be written down. */
	struct known *known = find(MIN(address, UINT64_MAX - GUEST_PAGE));
	if (!known->is_posted)
		known->number = report_region(&known->region);
	known->is_posted = true;
	uint32_t number = known->number;
	g_mutex_unlock(&lock);
	return number;
}

static void before_fork(void)
{
	g_mutex_lock(&lock);
}

static void after_fork(void)
{
	g_mutex_unlock(&lock);
}

void regions_open(void)
{
	by_address = g_tree_new_full(compare_ends, NULL, known_free, NULL);
	pthread_atfork(before_fork, after_fork, after_fork);
}
