#include "decoder/stacks/functions.h"

/* A PLT stub or a veneer has jumped within this many bytes. An unwinder takes longer. */
enum {
	LONGEST_STUB = 32
};

void functions_init(struct functions *functions, const struct machine *machine)
{
	functions->machine = machine;
	table_init(&functions->starts);
	table_init(&functions->calls);
	table_init(&functions->jumps);
}

void functions_clear(struct functions *functions)
{
	table_clear(&functions->starts);
	table_clear(&functions->calls);
	table_clear(&functions->jumps);
}

static const struct module *module_of(const struct functions *functions, location_t location)
{
	return modules_at(functions->machine->modules, location_module(location));
}

location_t functions_find(struct functions *functions, location_t location)
{
	if (location == NOWHERE)
		return NOWHERE;
	struct slot *slot = table_get(&functions->starts, location, 0);
	const struct code_provider *code = functions->machine->code;
	uint64_t start;
	if (!slot->count++ && code->function_start(code->self, module_of(functions, location),
						   location_offset(location), &start))
		slot->extra = location_at(location_module(location), start);
	return slot->extra;
}

bool functions_start_at(struct functions *functions, location_t location)
{
	return location != NOWHERE && functions_find(functions, location) == location;
}

bool functions_is_entry_point(const struct functions *functions, location_t location)
{
	const struct code_provider *code = functions->machine->code;
	return code->is_entry_point(code->self, module_of(functions, location),
				    location_offset(location));
}

static location_t find_call_before(const struct functions *functions, location_t back, enum isa isa)
{
	/* After x86's usual call, the shortest: a mistake then still lies within the true one. */
	static const uint8_t lengths[] = {5, 2, 3, 4, 6, 7};
	const struct code_provider *code = functions->machine->code;
	size_t size = 0, end = location_offset(back);
	const uint8_t *bytes = code->bytes(code->self, module_of(functions, back), &size);
	for (size_t i = 0; bytes && end <= size && i < G_N_ELEMENTS(lengths); i++) {
		if (lengths[i] > end)
			continue;
		struct instruction call = isa_decode(isa, bytes + end - lengths[i], lengths[i]);
		if (call.length == lengths[i] && flow_is_call(call.flow))
			return back - lengths[i];
	}
	return NOWHERE;
}

location_t functions_call_before(struct functions *functions, location_t back, enum isa isa)
{
	if (back == NOWHERE)
		return NOWHERE;
	struct slot *slot = table_get(&functions->calls, back, isa);
	if (!slot->count++)
		slot->extra = find_call_before(functions, back, isa);
	return slot->extra;
}

static enum jump classify(struct functions *functions, location_t from, location_t to)
{
	location_t left = functions_find(functions, from), entered = functions_find(functions, to);
	if (entered == NOWHERE)
		return JUMP_WITHIN;
	if (entered == to)
		return JUMP_TO_START;
	if (entered == left)
		return JUMP_WITHIN;
	bool is_unwinder = left != NOWHERE && from - left > LONGEST_STUB;
	return is_unwinder && location_module(from) != location_module(to) ? JUMP_UNWINDING
									   : JUMP_ACROSS;
}

enum jump functions_add_jump(struct functions *functions, const struct run *run, location_t target)
{
	enum jump jump = classify(functions, run_last_block(run)->last, target);
	table_add(&functions->jumps, run->exit_number, target)->extra = jump;
	return jump;
}
