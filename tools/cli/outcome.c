#include "tools/cli/outcome.h"

#include <stdlib.h>

#include "core/base/error.h"

int report_outcome(const GPtrArray *warnings, const GError *error)
{
	for (size_t i = 0; warnings && i < warnings->len; i++)
		print_warning(g_ptr_array_index(warnings, i));
	if (!error)
		return EXIT_SUCCESS;
	bool is_usage = error->domain == G_OPTION_ERROR ||
			g_error_matches(error, ERROR_DOMAIN, ERROR_USAGE);
	return print_failure(error->message, is_usage);
}
