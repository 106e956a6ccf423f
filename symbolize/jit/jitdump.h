/*
 * jit-PID.dump, in which a JIT compiler logs the name, the source lines and the bytes of each
 * function that it makes. The file serves as a binary, whose code lies where the log has it.
 */
#pragma once

#include "core/profile/jit_code.h"
#include "symbolize/binary/binary.h"

enum {
	MAX_JITDUMP_SIZE = 1 << 30
};

/*
 * Reads up to the first record that is cut or broken, and fills `code`, whose loads the caller
 * frees. Fails with a message that begins with the path and gives no remedy.
 */
struct binary *jitdump_open(const char *path, struct jit_code *code, GError **error);
