/*
 * The DIEs that -gsplit-dwarf moved out of one unit. libdw is shown them as a file of their own,
 * wherever they lie, so every version of it reads them alike.
 */
#pragma once

#include "symbolize/dwarf/package.h"
#include "symbolize/dwarf/ranges.h"

struct split_unit {
	Dwarf_Die root;
	struct unit_ranges ranges;
	uint64_t size; /* of its DIEs and range lists */
	Dwarf *dwarf;
	Elf *elf;
	void *headers; /* all that `elf` has of its own */
};

/* What stays in the binary. */
struct skeleton {
	const struct dwarf_file *file;
	Dwarf_Die *die;
	uint64_t id;
};

/* NULL unless the sections, which must outlive the result, hold the skeleton's unit. */
struct split_unit *split_unit_open(const struct split_sections *sections,
				   const struct skeleton *skeleton);
void split_unit_free(struct split_unit *unit);

/*
 * Whether its functions end where the binary's do, which are sorted struct span. Compilers keep a
 * unit's id if only the bodies of its functions change, so the id does not tell builds apart.
 */
bool split_unit_fits(struct split_unit *unit, const GArray *functions);
