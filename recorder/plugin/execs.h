/* An exec would leave QEMU, so the plugin starts QEMU anew, as the recorder tells it to. */
#pragma once

#include "recorder/plugin/mailbox.h"

/* Before QEMU has set up its signal handlers. NULL if the recording is over. */
struct mailbox *execs_open(int mailbox_id, int board_id);

/* Before each system call. */
void execs_keep_signals_ignored(void);

/* Returns if QEMU is to make the call after all, which is also how it fails. */
void execs_follow(bool is_execveat, const uint64_t registers[5]);
