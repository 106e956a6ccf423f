#include "core/base/error.h"

GQuark error_domain(void)
{
	return g_quark_from_static_string("trace2prof");
}
