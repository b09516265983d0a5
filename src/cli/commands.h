/* Each command takes its own arguments, its name first, and returns pyprof's exit status. */
#pragma once

enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
};

int command_record(int argc, char **argv);
int command_top(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_count(int argc, char **argv);
int command_heap(int argc, char **argv);
int command_memtrace(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_calls(int argc, char **argv);
int command_completions(int argc, char **argv);
