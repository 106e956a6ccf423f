/* One unit's DWARF line table. A row holds for just the addresses that its look-up promises. */
#include "core/base/array.h"
#include "symbolize/dwarf/line_program.h"
#include "tests/fuzz/fuzz.h"

static void check_files(const struct line_header *header, const struct line_source *source)
{
	g_autoptr(GArray) files = line_header_files(header, source);
	size_t size = source->table.left;
	if (!files)
		return;
	g_assert(files->len <= size);
	ARRAY_FOREACH(struct line_file, file, files)
		g_assert(strlen(file->name ?: "") < size && strlen(file->directory ?: "") < size);
}

static void check_rows(const struct line_header *header, enum line_choice choice)
{
	struct line_rows *rows = line_program_run(header, choice);
	if (!rows)
		return;
	for (uint64_t address = 0, until; address < UINT64_MAX; address = until) {
		until = UINT64_MAX;
		const struct line_row *row = line_rows_covering(rows, address, &until);
		g_assert(until > address);
		g_assert(line_rows_covering(rows, until - 1, &(uint64_t){0}) == row);
		size_t count;
		const struct line_row *first = line_rows_at(rows, address, &count);
		g_assert(!count || first + count - 1 == row);
	}
	line_rows_free(rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor bytes = cursor_over(data, size);
	struct line_source source = {bytes, bytes, bytes, "/build"};
	struct line_header header;
	if (!line_header_read(&source, &header))
		return 0;
	check_files(&header, &source);
	check_rows(&header, LINES_OF_INSTRUCTIONS);
	check_rows(&header, LINES_OF_STATEMENTS);
	return 0;
}
