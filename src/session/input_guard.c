#include "session/input_guard.h"

#include <string.h>
#include <unistd.h>

#include "platform/launch.h"
#include "platform/process.h"
#include "platform/process_root.h"
#include "session/output_name.h"
#include "util/alloc.h"
#include "util/text.h"

#define ON_COMMAND_LINE "on the target's command line"

void input_guard_deinit(struct input_guard *guard)
{
    VEC_FREE(&guard->files);
}

static void add(struct input_guard *guard, const struct file_info *info, const char *role)
{
    if (info->kind == FILE_KIND_REGULAR) VEC_PUSH(&guard->files, (struct guarded_file){*info, role});
}

void input_guard_add_input(struct input_guard *guard, const char *path)
{
    struct file_info info;
    if (strcmp(path, "-") == 0 ? file_info_of(STDIN_FILENO, &info) : file_info_at(path, &info))
        add(guard, &info, "being read");
}

void input_guard_add_command(struct input_guard *guard, char *const *command)
{
    struct file_info info;
    AUTO_FREE char *program = *command ? launch_find_program(*command) : NULL;
    if (program && file_info_at(program, &info)) add(guard, &info, ON_COMMAND_LINE);
    for (; *command; command++)
        if (file_info_at(*command, &info)) add(guard, &info, ON_COMMAND_LINE);
}

void input_guard_add_process(struct input_guard *guard, process_id pid)
{
    struct file_info info;
    AUTO_FREE char *command = process_command(pid);
    for (char *rest = command; rest;)
        if (process_root_file_info(pid, strsep(&rest, " "), &info)) add(guard, &info, ON_COMMAND_LINE);
}

bool input_guard_check(const struct input_guard *guard, const char *output_path, struct error *error)
{
    struct file_info info;
    if (output_name_is_stream(output_path) || !file_info_at(output_path, &info)) return true;
    AUTO_FREE char *real_path = file_real_path(output_path);
    const char *role = real_path && text_ends_with(real_path, ".py") ? "Python source" : NULL;
    VEC_EACH (file, &guard->files)
        if (file_is_same(&file->info, &info)) role = file->role;
    return !role ||
           error_set(error, "will not write over '%s', which is %s; choose another file with -o", output_path, role);
}
