/*
 * Where versions of the interface differ, a function is declared with the most arguments that any
 * takes. The others ignore the surplus, which is passed in registers.
 */
#include "recorder/plugin/qemu_api.h"

#include <glib.h>

enum {
	COPIES_INSTRUCTIONS = 3, /* QEMU 9.1; before, it lent its own bytes */
	PASSES_DATA = 7,	 /* QEMU 11.1; before, it passed callbacks the plugin's id first */
};

/* More fields follow. */
struct qemu_info {
	const char *target_name;
	int oldest_version, version;
};

#pragma GCC visibility push(default)

int qemu_plugin_version;
int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv);

void qemu_plugin_register_flush_cb(uint64_t id, void (*callback)(void), void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void *callback, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void *callback, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, void *callback, void *data);
const void *qemu_plugin_insn_data(const struct qemu_instruction *instruction, void *to,
				  size_t size);

#pragma GCC visibility pop

static uint64_t plugin_id;
static int version;

static void (*on_translation)(struct qemu_block *block);
static void (*on_syscall)(int64_t number, const uint64_t *arguments);
static void (*on_syscall_return)(int64_t number, int64_t result);

/*
 * QEMU checks qemu_plugin_version before it tells a plugin anything, and no one value suits all
 * releases. So the recorder gives it as the first option, and we take that from the command line.
 */
__attribute__((constructor)) static void choose_version(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc && !qemu_plugin_version; i++) {
		const char *option = g_strrstr(argv[i + 1], ",api=");
		if (option && g_str_equal(argv[i], "-plugin"))
			qemu_plugin_version = g_ascii_strtoll(option + strlen(",api="), NULL, 10);
	}
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	plugin_id = id;
	version = info->version;
	bool has_api = argc && g_str_has_prefix(argv[0], "api=");
	return has_api && plugin_install(info->target_name, argc - 1, argv + 1) ? 0 : -1;
}

static void translated_with_id(G_GNUC_UNUSED uint64_t id, struct qemu_block *block)
{
	on_translation(block);
}

void qemu_on_translation(void (*callback)(struct qemu_block *block))
{
	on_translation = callback;
	qemu_plugin_register_vcpu_tb_trans_cb(
		plugin_id, version < PASSES_DATA ? (void *)translated_with_id : (void *)callback,
		NULL);
}

void qemu_on_flush(void (*callback)(void))
{
	qemu_plugin_register_flush_cb(plugin_id, callback, NULL);
}

static void called(G_GNUC_UNUSED unsigned thread, int64_t number, uint64_t a, uint64_t b,
		   uint64_t c, uint64_t d, uint64_t e, uint64_t f)
{
	on_syscall(number, (uint64_t[]){a, b, c, d, e, f});
}

static void called_with_id(G_GNUC_UNUSED uint64_t id, unsigned thread, int64_t number, uint64_t a,
			   uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f)
{
	called(thread, number, a, b, c, d, e, f);
}

void qemu_on_syscall(void (*callback)(int64_t number,
				      const uint64_t arguments[QEMU_SYSCALL_ARGUMENTS]))
{
	on_syscall = callback;
	qemu_plugin_register_vcpu_syscall_cb(
		plugin_id, version < PASSES_DATA ? (void *)called_with_id : (void *)called, NULL);
}

static void returned(G_GNUC_UNUSED unsigned thread, int64_t number, int64_t result)
{
	on_syscall_return(number, result);
}

static void returned_with_id(G_GNUC_UNUSED uint64_t id, unsigned thread, int64_t number,
			     int64_t result)
{
	returned(thread, number, result);
}

void qemu_on_syscall_return(void (*callback)(int64_t number, int64_t result))
{
	on_syscall_return = callback;
	qemu_plugin_register_vcpu_syscall_ret_cb(
		plugin_id, version < PASSES_DATA ? (void *)returned_with_id : (void *)returned,
		NULL);
}

size_t qemu_instruction_bytes(const struct qemu_instruction *instruction,
			      uint8_t bytes[QEMU_MAX_INSTRUCTION_SIZE])
{
	size_t size = MIN(qemu_plugin_insn_size(instruction), QEMU_MAX_INSTRUCTION_SIZE);
	const void *result = qemu_plugin_insn_data(instruction, bytes, size);
	if (version >= COPIES_INSTRUCTIONS)
		return (size_t)result;
	memcpy(bytes, result, size);
	return size;
}
