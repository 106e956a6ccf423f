/* libipt's instruction decoder, set up for a recording. */
#pragma once

#include <intel-pt.h>

#include "decoder/pt/session.h"

struct pt_insn_decoder *libipt_new(const struct pt_session *session, const GByteArray *trace,
				   read_memory_callback_t *read_code, void *self);

/* Tells the decoder where the address filters lie in this address space. */
void libipt_set_filters(struct pt_insn_decoder *decoder, const GArray *filters,
			const struct space *space);
