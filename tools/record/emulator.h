/* A program running under qemu-user, as a stream of events. One at a time per process. */
#pragma once

#include <glib.h>

#include "tools/record/program.h"
#include "tools/record/ring.h"

struct emulator {
	GPid pid;
	struct ring *ring;
	uint64_t position;  /* of the next event */
	uint64_t available; /* how many events are known to be final */
	bool has_ended;
	int wait_status; /* once it has ended */
};

/*
 * `emulator` starts zeroed.
 * Runs the program with our standard streams; argv[0] is the name it sees. From here
 * on, signals that ask us to stop go to the program, so that the recording can still be finished.
 */
bool emulator_start(struct emulator *emulator, const struct program *program, char **argv,
		    GError **error);
void emulator_clear(struct emulator *emulator);

/*
 * Waits for the event `distance` places after the next one, which stays valid until it is
 * consumed. Returns NULL if the program ends before it. The ring must be able to hold the events
 * up to the one after it, and their mappings.
 */
const struct event *emulator_peek(struct emulator *emulator, uint64_t distance);
void emulator_consume(struct emulator *emulator);

/* Call this `new_mappings` times per event. */
void emulator_take_mapping(struct emulator *emulator, struct ring_mapping *mapping);

bool emulator_is_signal_handler(const struct emulator *emulator, uint64_t address);
