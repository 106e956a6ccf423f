#include "decoder/pt/filters.h"

#include "core/base/array.h"
#include "core/base/error.h"

#define NUMBER "(0[xX][[:xdigit:]]+|[0-9]+)"

/* A path runs up to the next separator, as it does for the kernel. */
#define FILTER                                                                     \
	"\\G[\\s,]*(filter|start|stop|tracestop)\\s+" NUMBER "(?:\\s*/\\s*" NUMBER \
	")?(?:\\s*@\\s*([^\\s,]+))?(?=[\\s,]|$)[\\s,]*"

enum {
	GROUP_ACTION = 1,
	GROUP_START,
	GROUP_SIZE,
	GROUP_PATH
};

static void filter_clear(void *filter)
{
	g_free(((struct filter *)filter)->path);
}

static uint64_t number_in(const GMatchInfo *match, int group)
{
	g_autofree char *digits = g_match_info_fetch(match, group);
	return digits ? g_ascii_strtoull(digits, NULL, 0) : 0;
}

static void add_filter(GArray *filters, const GMatchInfo *match)
{
	g_autofree char *action = g_match_info_fetch(match, GROUP_ACTION);
	struct filter filter = {g_str_has_suffix(action, "stop"), number_in(match, GROUP_START),
				number_in(match, GROUP_SIZE), NULL};
	/* A start or stop without a size is a trigger, which bounds no range. */
	if (!filter.size)
		return;
	g_autofree char *path = g_match_info_fetch(match, GROUP_PATH);
	filter.path = path && *path ? g_steal_pointer(&path) : NULL;
	g_array_append_val(filters, filter);
}

GArray *filters_parse(const char *text, GError **error)
{
	g_autoptr(GArray) filters = ARRAY_OF(struct filter);
	g_array_set_clear_func(filters, filter_clear);
	g_autoptr(GRegex) syntax = g_regex_new(FILTER, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int end = 0;
	for (g_regex_match(syntax, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		add_filter(filters, match);
		g_match_info_fetch_pos(match, 0, NULL, &end);
	}
	if (!text[end])
		return g_steal_pointer(&filters);
	g_autofree char *rest = g_strescape(text + end, NULL);
	(void)fail(error, ERROR_INPUT,
		   "the Intel PT address filter string cannot be read from \"%s\" on; record again "
		   "with filters of the form ACTION START/SIZE@FILE",
		   rest);
	return NULL;
}

bool filter_locate(const struct filter *filter, const struct space *space, uint64_t *address)
{
	*address = filter->start;
	if (!filter->path)
		return true;
	SPACE_FOREACH(mapping, space) {
		const struct extent *extent = &mapping->extent;
		bool overlaps = filter->start < extent->offset + extent->size &&
				extent->offset - MIN(extent->offset, filter->start) < filter->size;
		if (overlaps && g_str_equal(mapping->module->path, filter->path)) {
			*address = extent->start + filter->start - extent->offset;
			return true;
		}
	}
	return false;
}

bool filters_exclude(const GArray *filters, const struct space *space, uint64_t address)
{
	bool is_confined = false, is_inside = false;
	ARRAY_FOREACH(struct filter, filter, filters) {
		uint64_t start;
		bool holds = filter_locate(filter, space, &start) && address - start < filter->size;
		if (holds && filter->stops)
			return true;
		is_confined |= !filter->stops;
		is_inside |= holds;
	}
	return is_confined && !is_inside;
}
