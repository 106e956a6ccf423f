#include "core/profile/names.h"

#include "core/base/array.h"

static void name_clear(void *name)
{
	g_free(((struct name *)name)->text);
}

void names_add(struct module *module, uint64_t offset, uint64_t size, const char *text)
{
	if (!module->names) {
		module->names = ARRAY_OF(struct name);
		g_array_set_clear_func(module->names, name_clear);
	}
	g_array_append_vals(module->names, &(struct name){offset, size, g_strdup(text)}, 1);
}

/* A total order, so that the choice among aliases does not depend on the order of inputs. */
static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(a->size, b->size) ?: g_strcmp0(a->text, b->text);
}

void names_sort(struct module *module)
{
	if (module->names)
		g_array_sort(module->names, compare_names);
}

const char *names_find(const struct module *module, uint64_t offset)
{
	if (!module->names)
		return NULL;
	const struct name *all = (const struct name *)module->names->data;
	size_t next = ARRAY_PARTITION(i, module->names->len, all[i].offset <= offset);
	return next && offset - all[next - 1].offset < all[next - 1].size ? all[next - 1].text
									  : NULL;
}
