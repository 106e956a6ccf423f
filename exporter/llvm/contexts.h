/* Turns the call stacks of a profile into LLVM's calling contexts. */
#pragma once

#include "exporter/llvm/builder.h"

/* Adds all of the binary's counts, each to one context. */
void builder_add_contexts(struct llvm_builder *builder);
