/* The order and the times of samples, when there is too little room to sort them. */
#include "decoder/branches/sorter.h"

#include "core/profile/profile.h"
#include "tests/support/check.h"

struct witness {
	struct sample_listener listener;
	const char *seen;
};

static bool note(struct sample_listener *listener, G_GNUC_UNUSED enum sample_kind kind,
		 const struct raw_sample *sample)
{
	struct witness *witness = (struct witness *)listener;
	CHECK_EQUAL(sample->branches[sample->branch_count - 1].from, sample->address);
	witness->seen = text("%s%c%d ", witness->seen, (int)sample->address, (int)sample->time);
	return true;
}

/* Samples a, b, c and so on, each of its own thread, with room for `room` of them. */
static const char *sort(size_t room, const char *times)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Machine) machine = machine_new(&profile->modules, NULL);
	for (int32_t i = 0; times[i]; i++)
		machine_see(machine, (struct sample_id){1, 1 + i, 0});
	struct raw_branch branches[100] = {0};
	struct witness witness = {{.take = note}, ""};
	struct sample_listener *sorter =
		sorter_new(machine, (2 * room + 1) * sizeof(branches) / 2, &witness.listener);
	for (int32_t i = 0; times[i]; i++) {
		branches[G_N_ELEMENTS(branches) - 1].from = 'a' + i;
		sorter->take(sorter, SAMPLE_INSTRUCTION,
			     &(struct raw_sample){.task = machine_task(machine, 1 + i, 0),
						  .time = times[i] - '0',
						  .address = 'a' + i,
						  .branches = branches,
						  .branch_count = G_N_ELEMENTS(branches)});
	}
	sorter->end(sorter);
	return witness.seen;
}

TEST(with_enough_room_every_sample_keeps_its_time)
{
	CHECK_TEXT(sort(3, "53519"), "d1 b3 a5 c5 e9 ");
}

TEST(a_sample_that_comes_too_late_has_the_time_of_the_one_before)
{
	CHECK_TEXT(sort(1, "5319"), "b3 c3 a5 d9 ");
	CHECK_TEXT(sort(0, "5319"), "a5 b5 c5 d9 ");
}
