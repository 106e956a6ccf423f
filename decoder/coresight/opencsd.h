/* OpenCSD's decoders, each set up for one trace unit and fed one unformatted stream. */
#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include "decoder/coresight/unit.h"

struct opencsd_callbacks {
	void *self;
	FnTraceElemIn element;
	FnDefPktDataMon etm4_packet; /* called before the packet is decoded */
	Fn_MemAcc_CB read_code;
};

dcd_tree_handle_t opencsd_new(const struct unit *unit, const struct opencsd_callbacks *callbacks,
			      GError **error);
void opencsd_free(dcd_tree_handle_t tree);
