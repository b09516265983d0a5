#include "doctor/doctor.h"
#include "cli/commands.h"
#include "cli/flags.h"

static const struct flag flags[] = {
    {'p', "pid", "PID", "also examine this process, its descendants and their libraries"},
    {0},
};

static bool apply(void *pid, int key, const char *value, struct error *error)
{
    (void)key;
    return flags_pid(value, pid, error);
}

static enum flags_result parse(pid_t *pid, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {"doctor",
                                            "Usage: pyprof doctor [-p PID]\n\n"
                                            "Says what pyprof can do here, what it cannot, and the cure.\n",
                                            {flags},
                                            apply};
    char **rest;
    enum flags_result result = flags_parse(&table, argc, argv, pid, &rest, error);
    if (result != FLAGS_PARSED || !*rest) return result;
    error_set(error, "doctor takes no argument such as '%s'; name a process with -p", *rest);
    return FLAGS_WRONG;
}

int command_doctor(int argc, char **argv)
{
    pid_t pid = 0;
    struct error error;
    enum flags_result parsed = parse(&pid, argc, argv, &error);
    if (parsed != FLAGS_PARSED) return flags_status("doctor", parsed, &error);

    bool works = doctor_examine_machine(stdout);
    if (pid) works = doctor_examine_process(stdout, pid);
    return works ? STATUS_OK : STATUS_FAILED;
}
