#include "session/input_guard.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/launch.h"
#include "platform/linux/proc.h"
#include "session/output_name.h"
#include "util/alloc.h"
#include "util/text.h"

#define ON_COMMAND_LINE "on the target's command line"

void input_guard_deinit(struct input_guard *guard)
{
    VEC_FREE(&guard->files);
}

static void add(struct input_guard *guard, const char *path, const char *role)
{
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        VEC_PUSH(&guard->files, (struct guarded_file){status.st_dev, status.st_ino, role});
}

void input_guard_add_input(struct input_guard *guard, const char *path)
{
    add(guard, strcmp(path, "-") == 0 ? "/dev/stdin" : path, "being read");
}

void input_guard_add_command(struct input_guard *guard, char *const *command)
{
    AUTO_FREE char *program = *command ? launch_find_program(*command) : NULL;
    add(guard, program, ON_COMMAND_LINE);
    for (; *command; command++) add(guard, *command, ON_COMMAND_LINE);
}

void input_guard_add_process(struct input_guard *guard, process_id pid)
{
    AUTO_FREE char *command = proc_command(pid);
    for (char *rest = command; rest;) {
        const char *word = strsep(&rest, " ");
        AUTO_FREE char *path = alloc_printf("/proc/%d/%s/%s", pid, *word == '/' ? "root" : "cwd", word);
        add(guard, path, ON_COMMAND_LINE);
    }
}

bool input_guard_check(const struct input_guard *guard, const char *output_path, struct error *error)
{
    struct stat status;
    if (output_name_is_stream(output_path) || stat(output_path, &status) != 0) return true;
    AUTO_FREE char *real_path = realpath(output_path, NULL);
    const char *role = real_path && text_ends_with(real_path, ".py") ? "Python source" : NULL;
    VEC_EACH (file, &guard->files)
        if (file->device == status.st_dev && file->inode == status.st_ino) role = file->role;
    return !role ||
           error_set(error, "will not write over '%s', which is %s; choose another file with -o", output_path, role);
}
