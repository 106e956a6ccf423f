/* OpenCSD's decoders, each set up for one trace unit and fed one unformatted stream. */
#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include "decoder/coresight/units.h"

struct opencsd_callbacks {
	void *self;
	FnTraceElemIn element;
	FnDefPktDataMon etm4_packet; /* called before the packet is decoded */
	Fn_MemAcc_CB read_code;
};

dcd_tree_handle_t opencsd_new(const struct trace_unit *unit,
			      const struct opencsd_callbacks *callbacks, GError **error);
void opencsd_free(dcd_tree_handle_t tree);

/*
 * OpenCSD 1.3.3 corrupts its heap if a mispredict finds an address on the way to its atom, and
 * reads uninitialized memory if a unit that does not speculate cancels anything. Given each packet
 * before it is decoded, this turns those into bad packets. `addressed` has a bit for each element
 * that can be cancelled, the newest lowest: whether an address would be on that way.
 */
void opencsd_screen(uint64_t *addressed, const struct trace_unit *unit,
		    const ocsd_etmv4_i_pkt *packet);
