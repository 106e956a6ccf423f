/* Readies the command to keep many binaries open and mapped. */
#pragma once

/* Lifts the soft limit on open files, and turns the SIGBUS of a truncated file into a message. */
void mapped_files_prepare(void);
