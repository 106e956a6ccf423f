#include "decoder/perf/container/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.h"

static bool refuse(GError **error)
{
	return fail(error, ERROR_INPUT, "cannot spool to %s: %s; set TMPDIR to a larger disk",
		    g_get_tmp_dir(), g_strerror(errno));
}

FILE *spool_new(GError **error)
{
	g_autofree char *name = g_build_filename(g_get_tmp_dir(), "trace2prof-XXXXXX", NULL);
	int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
	FILE *spool = descriptor < 0 || unlink(name) ? NULL : fdopen(descriptor, "w+");
	if (!spool)
		refuse(error);
	return spool;
}

bool spool_finish(FILE *spool, GError **error)
{
	return (!fflush(spool) && !ferror(spool)) || refuse(error);
}
