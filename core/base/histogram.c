#include "core/base/histogram.h"

void histogram_init(struct histogram *histogram)
{
	table_init(&histogram->table);
	histogram->pending_count = 0;
}

void histogram_clear(struct histogram *histogram)
{
	table_clear(&histogram->table);
}

struct table *histogram_flush(struct histogram *histogram)
{
	struct table *table = &histogram->table;
	const struct addition *first = histogram->pending, *end = first + histogram->pending_count;
	for (const struct addition *addition = first; addition < end; addition++)
		table_prefetch(table, addition->a, addition->b);
	for (const struct addition *addition = first; addition < end; addition++)
		table_get_hot(table, addition->a, addition->b)->count += addition->count;
	histogram->pending_count = 0;
	return table;
}
