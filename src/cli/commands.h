/* Each command takes its own arguments, its name first, and returns pyprof's exit status. */
#pragma once

#include "cli/flags.h"
#include "session/exit_status.h"

int command_record(int argc, char **argv);
int command_top(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_memtrace(int argc, char **argv);
int command_completions(int argc, char **argv);
/* These are in the folder of the operating system. */
int command_calls(int argc, char **argv);
int command_heap(int argc, char **argv);
int command_count(int argc, char **argv);

/* Returns whether the command is to run: not after wrong usage, nor if it has printed the help or completions. */
bool command_parse(struct flag_set *set, int argc, char **argv);
/* For a command that does not run: prints the set's error, if there is one, and returns the exit status. */
int command_not_run(const struct flag_set *set);
