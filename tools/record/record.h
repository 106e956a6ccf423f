#pragma once

/* `trace2prof record`; argv[0] is "record". Returns the exit status. */
int record_main(int argc, char **argv);
