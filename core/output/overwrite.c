#include "core/output/overwrite.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/perf_data/format.h"
#include "core/profile/stored/stored.h"

/* In the header of perf.data. */
enum {
	HEADER_SIZE_AT = 8,
	FEATURES_AT = 72,
};

static bool is_existing_file(const char *path, struct stat *status)
{
	return path && !g_str_equal(path, "-") && !stat(path, status) && S_ISREG(status->st_mode);
}

static bool is_input(const struct stat *output, const char *path)
{
	struct stat input;
	return !(g_str_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) &&
	       input.st_dev == output->st_dev && input.st_ino == output->st_ino;
}

bool output_spares(const char *path, const char *const *inputs, GError **error)
{
	struct stat output;
	if (!is_existing_file(path, &output))
		return true;
	for (; inputs && *inputs; inputs++)
		if (is_input(&output, *inputs))
			return fail(
				error, ERROR_USAGE,
				"%s is an input and would be overwritten; choose another output",
				path);
	return true;
}

static bool begins_with(const uint8_t *head, const char *magic)
{
	return !memcmp(head, magic, strlen(magic));
}

/* `inject` writes only these features. A recorder also describes its machine or its trace. */
static bool is_injected(const uint8_t *head)
{
	uint64_t features = load_u64(head + FEATURES_AT) & ~(1U << PERF_FEATURE_BRANCH_STACK);
	return load_u64(head + HEADER_SIZE_AT) == PERF_FILE_HEADER_SIZE &&
	       features == (1U << PERF_FEATURE_BUILD_IDS | 1U << PERF_FEATURE_ARCH);
}

/* What would be lost, or NULL. */
static const char *loss_of(const uint8_t *head, enum output_kind kind)
{
	if (begins_with(head, ELFMAG))
		return "is a program or library";
	if (begins_with(head, STORED_MAGIC) && kind != OUTPUT_COUNTS)
		return "holds counts";
	bool is_recording = begins_with(head, PERF_MAGIC) || begins_with(head, "2ELIFREP") ||
			    begins_with(head, "PERFFILE");
	if (is_recording && kind != OUTPUT_RECORDING &&
	    !(kind == OUTPUT_SAMPLES && is_injected(head)))
		return "is a recording";
	return NULL;
}

bool output_may_replace(const char *path, enum output_kind kind, GError **error)
{
	int fd = is_existing_file(path, &(struct stat){0}) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return true;
	uint8_t head[PERF_FILE_HEADER_SIZE] = {0};
	const char *loss = read(fd, head, sizeof(head)) > 0 ? loss_of(head, kind) : NULL;
	close(fd);
	return !loss ||
	       fail(error, ERROR_USAGE,
		    "%s %s and would be overwritten; choose another output, or remove it first",
		    path, loss);
}
