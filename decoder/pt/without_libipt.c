/* The reference engine of a build that has no libipt, which Debian offers only on x86. */
#include "core/base/error.h"
#include "decoder/pt/engines.h"

bool pt_reference_decode(G_GNUC_UNUSED const struct source *source, G_GNUC_UNUSED void *state,
			 G_GNUC_UNUSED const struct chunk *chunk, G_GNUC_UNUSED struct walk *walk,
			 GError **error)
{
	return fail(
		error, ERROR_UNSUPPORTED,
		"this trace2prof was built without libipt, which Intel PT needs for 32-bit code, "
		"for erratum BDM64 and for --decoder reference. Use one that was built with it, as "
		"on x86-64.");
}
