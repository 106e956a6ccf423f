#include "tools/cli/outcome.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "tools/cli/progress.h"

int report_outcome(const GPtrArray *warnings, const GError *error)
{
	progress_hide();
	for (size_t i = 0; warnings && i < warnings->len; i++)
		fprintf(stderr, "trace2prof: warning: %s\n",
			(char *)g_ptr_array_index(warnings, i));
	if (!error)
		return EXIT_SUCCESS;
	fprintf(stderr, "trace2prof: %s\n", error->message);
	if (error->domain != G_OPTION_ERROR && !g_error_matches(error, ERROR_DOMAIN, ERROR_USAGE))
		return EXIT_FAILURE;
	fprintf(stderr, "See `%s --help`.\n", g_get_prgname());
	return EXIT_USAGE;
}
