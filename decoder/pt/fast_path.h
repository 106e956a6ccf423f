/* The native engine's hot loop, which takes short TNT packets and TIPs and nothing else. */
#pragma once

#include "decoder/pt/flow.h"

/*
 * From a known position, with nothing waiting, goes as far as it can without the follower. Returns
 * the outcomes that it has read and leaves to the follower, packed, or 0.
 */
uint64_t pt_flow_fast_path(struct pt_parser *parser, struct walk *walk);
