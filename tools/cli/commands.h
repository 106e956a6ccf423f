/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

int branches_main(int argc, char **argv);
int export_main(int argc, char **argv);
int inject_main(int argc, char **argv);
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);
