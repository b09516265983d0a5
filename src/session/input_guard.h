/* The files that a run reads or runs, which no output may replace. They are recognised under any name. */
#pragma once

#include "platform/file.h"
#include "platform/ids.h"
#include "util/error.h"
#include "util/vec.h"

struct guarded_file {
    struct file_info info;
    const char *role; /* completes "which is ..." in the message */
};

/* All zeros is the initial state. */
struct input_guard {
    VEC(struct guarded_file) files;
};

void input_guard_deinit(struct input_guard *guard);

/* The path `-` means stdin. */
void input_guard_add_input(struct input_guard *guard, const char *path);
/* The program, and each argument that names a file. */
void input_guard_add_command(struct input_guard *guard, char *const *command);
/* Only the program and the script: a program that records itself may have the output among its arguments. */
void input_guard_add_process(struct input_guard *guard, process_id pid);

/* It also refuses any Python source file, as that may be a module that the target runs. */
bool input_guard_check(const struct input_guard *guard, const char *output_path, struct error *error);
