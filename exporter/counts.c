/* The stored form, as an output format. */
#include "core/profile/stored/stored.h"
#include "exporter/common/writer.h"

bool write_counts(const struct writer_input *input, GString *out, GError **error)
{
	return stored_write(input->profile, out, error);
}
