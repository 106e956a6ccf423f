#include "decoder/flow/phrase.h"

enum {
	LEARNING_STRIDE = 4 /* bytes */
};

static void start_draft(struct phrase_draft *draft, struct walk *walk, const struct reader *reader)
{
	struct place start = draft->start = place_of(walk, reader);
	draft->steps = walk->next_step;
	draft->phrase = (struct phrase){.address_before = start.address,
					.newest_before = start.newest,
					.setting = start.setting,
					.older_before = {start.older[0], start.older[1]}};
	memcpy(draft->phrase.window, start.at, WINDOW_SIZE);
	for (int i = 0; i < MAX_RETURNS; i++)
		draft->returns[i] = (struct exchange){.popped = *return_at(&start, -1 - i)};
}

static bool note_returns(struct phrase_draft *draft, size_t step_count)
{
	struct stack_change change = stack_change_of(draft->steps, step_count);
	if (change.pops > MIN(MAX_RETURNS, draft->start.depth) || change.pushes > MAX_RETURNS)
		return false;
	draft->phrase.pop_count = change.pops;
	draft->phrase.push_count = change.pushes;
	for (size_t i = 0; i < change.pushes; i++)
		draft->returns[i].pushed = *return_at(&draft->start, (ptrdiff_t)(i - change.pops));
	memcpy(draft->phrase.returns, draft->returns, sizeof(draft->phrase.returns));
	return true;
}

/* Makes the phrase end at the walk's position, if it has room for the steps up to there. */
static bool extend(struct phrase_draft *draft, const struct walk *walk, const struct reader *reader)
{
	struct phrase *phrase = &draft->phrase;
	size_t count = walk->next_step - draft->steps;
	if (count > MAX_PHRASE_STEPS || (walk->returns.enabled && !note_returns(draft, count)))
		return false;
	if (!walk->returns.enabled)
		memcpy(phrase->older_after, reader->history + 1, sizeof(phrase->older_after));
	phrase->size = reader->at - draft->start.at;
	phrase->step_count = count;
	phrase->address_after = walk->address;
	phrase->newest_after = reader->history[0];
	return true;
}

bool phrase_learn(struct phrase_draft *draft, struct walk *walk, struct reader *reader)
{
	start_draft(draft, walk, reader);
	for (size_t size = LEARNING_STRIDE; size <= WINDOW_SIZE; size += LEARNING_STRIDE) {
		if (!reader->stride(reader, draft->start.at + size))
			return false;
		if (!extend(draft, walk, reader))
			break;
	}
	return true;
}
