/* Reads all of a counts file at once. */
#pragma once

#include "core/profile/columns.h"
#include "core/profile/stored/stored.h"

static inline bool stored_read(struct cursor file, struct profile *empty, GError **error)
{
	g_autoptr(StoredReader) reader = stored_open(file, empty, error);
	/* So few rows at a time that reading resumes in the middle of a group. */
	LISTS_FOREACH(list)
		while (reader && stored_rows_left(reader, list))
			if (!stored_read_rows(reader, list, 3, error))
				return false;
	return reader;
}
