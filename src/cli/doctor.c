#include "tools/doctor/doctor.h"

#include "cli/commands.h"
#include "cli/target_options.h"
#include "util/message.h"

int command_doctor(int argc, char **argv)
{
    struct flag_set set = {"doctor", .usage = "Usage: pyprof doctor [-p PID]\n\n"
                                              "Says what pyprof can do here, what it cannot, and how to fix that.\n"};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    target_options_add(&set, &target, "--pid --arguments");
    flags_find(&set, "--pid")->help = "also examine this process, its descendants and their libraries";
    if (!command_parse(&set, argc, argv)) return command_not_run(&set);
    if (*set.operands) {
        error_set(&set.error, "doctor takes no argument such as '%s'; name a process with -p", *set.operands);
        return command_not_run(&set);
    }

    bool works = doctor_examine_machine(stdout);
    if (target.last_pid) works = doctor_examine_process(stdout, target.last_pid, target.keeps_arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        message_error("cannot write to stdout: %m");
        return STATUS_FAILED;
    }
    return works ? STATUS_OK : STATUS_FAILED;
}
