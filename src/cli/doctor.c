#include "tools/doctor/doctor.h"

#include <errno.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "util/message.h"

enum {
    KEY_ARGUMENTS = FLAG_LONG_ONLY
};

struct settings {
    process_id pid;
    bool arguments;
};

static const struct flag flags[] = {
    {'p', "pid", "PID", "also examine this process, its descendants and their libraries"},
    FLAG_ARGUMENTS(KEY_ARGUMENTS),
    {0},
};

static bool apply(void *context, int key, const char *value, struct error *error)
{
    struct settings *settings = context;
    if (key == KEY_ARGUMENTS) return (settings->arguments = true);
    return flags_pid(value, &settings->pid, error);
}

static enum flags_result parse(struct settings *settings, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {"doctor",
                                            "Usage: pyprof doctor [-p PID]\n\n"
                                            "Says what pyprof can do here, what it cannot, and the cure.\n",
                                            {flags},
                                            apply};
    char **rest;
    enum flags_result result = flags_parse(&table, argc, argv, settings, &rest, error);
    if (result != FLAGS_PARSED || !*rest) return result;
    error_set(error, "doctor takes no argument such as '%s'; name a process with -p", *rest);
    return FLAGS_WRONG;
}

int command_doctor(int argc, char **argv)
{
    struct settings settings = {0};
    struct error error;
    enum flags_result parsed = parse(&settings, argc, argv, &error);
    if (parsed != FLAGS_PARSED) return flags_status("doctor", parsed, &error);

    bool works = doctor_examine_machine(stdout);
    if (settings.pid) works = doctor_examine_process(stdout, settings.pid, settings.arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        message_error("cannot write to stdout: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return works ? STATUS_OK : STATUS_FAILED;
}
