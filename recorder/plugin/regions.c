/* QEMU maps the guest's files into its own process, so the host's kernel knows them. */
#include "recorder/plugin/regions.h"

#include <glib.h>
#include <stdatomic.h>
#include <string.h>

#include "recorder/plugin/ring.h"

enum {
	GUEST_PAGE = 4096
};

uint64_t guest_base;

static GSList *known;
static struct region *last_found;
static atomic_bool is_in_doubt = true;

static bool contains(const struct region *region, uint64_t address)
{
	return region->start <= address && address < region->end;
}

/* Parses "start-end permissions offset device inode path". The path points into `line`. */
static struct region parse(char *line)
{
	struct region region = {0};
	region.start = g_ascii_strtoull(line, &line, 16) - guest_base;
	region.end = g_ascii_strtoull(line + strlen("-"), &line, 16) - guest_base;
	region.offset = g_ascii_strtoull(line + strlen(" rwxp "), &line, 16);
	region.inode = g_ascii_strtoull(strchrnul(line + strlen(" "), ' '), &line, 10);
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
		if (contains(&region, address)) {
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

static bool covers(const struct region *old, const struct region *found)
{
	return old->start <= found->start && found->end <= old->end && old->inode == found->inode &&
	       !strcmp(old->path, found->path) &&
	       (!*old->path || old->start - old->offset == found->start - found->offset);
}

static struct region *intern(struct region found)
{
	for (GSList *link = known, *next; link; link = next) {
		struct region *old = link->data;
		next = link->next;
		if (covers(old, &found)) {
			g_free(found.path);
			return old;
		}
		if (old->start < found.end && found.start < old->end)
			known = g_slist_delete_link(known, link);
	}
	known = g_slist_prepend(known, g_memdup2(&found, sizeof(found)));
	return known->data;
}

struct region *regions_find(uint64_t address)
{
	if (atomic_exchange(&is_in_doubt, false) || !contains(last_found, address))
		last_found = intern(ask_kernel(address));
	return last_found;
}

void regions_doubt(void)
{
	is_in_doubt = true;
}
