#include "tools/dump/dump.h"

#include "cli/commands.h"
#include "cli/output_options.h"
#include "cli/target_options.h"
#include "platform/terminal.h"
#include "util/message.h"

enum {
    CHARACTERS_PER_LOCALS_FLAG = 128,
    FIRST_WITH_TASKS = 0x03080000
};

static bool parse_locals(const struct flag *flag, const char *value, struct error *error)
{
    (void)value, (void)error;
    *(size_t *)flag->field += CHARACTERS_PER_LOCALS_FLAG;
    return true;
}

/* A process that fails does not keep the others from being dumped. Returns whether all were. */
static bool take(struct dump *dump, const char *core, const pid_list *pids, const struct dump_options *options)
{
    bool complete = true;
    for (size_t i = 0; i < (core ? 1 : pids->count); i++) {
        struct error error;
        bool taken = core ? dump_core(dump, core, options, &error) : dump_live(dump, pids->items[i], options, &error);
        VEC_EACH (warning, &dump->warnings) message_note("%s", *warning);
        dump->warnings.count = 0;
        if (!taken) message_error("%s", error.message);
        complete &= taken;
    }
    dump_drop_repeats(dump);
    VEC_EACH (process, &dump->processes)
        if (options->tasks && process->version < FIRST_WITH_TASKS)
            message_note("process %d runs Python %s, and --async needs 3.8", process->pid, process->version_name);
    return complete;
}

static bool print(const struct dump *dump, struct label_style style, bool json)
{
    if (json)
        dump_print_json(dump, style, stdout);
    else
        dump_print_text(dump, style, terminal_width(), stdout);
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    message_error("cannot write the dump: %m");
    return false;
}

int command_dump(int argc, char **argv)
{
    struct flag_set set = {"dump", .usage = "Usage: pyprof dump [OPTION]... -p PID\n"
                                            "       pyprof dump [OPTION]... --core FILE\n\n"
                                            "Prints the stack of every thread.\n"};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    struct dump_options options = {0};
    struct label_style style = {0};
    const char *core = NULL;
    bool json = false;
    const struct flag table[] = {
        {'c', "core", "FILE", "dump this core file, from the kernel or gcore", .text = &core},
        {'l', "locals", NULL, "show local variables; repeat it for longer values", .parse = parse_locals,
         &options.repr_budget},
        {0, "show-secrets", NULL, "with -l, also show variables named like a password, token or key",
         .enables = &options.shows_secrets},
        {'j', "json", NULL, "print JSON", .enables = &json},
        {0, "full-filenames", NULL, OUTPUT_FULL_FILENAMES_HELP, .enables = &style.full_filenames},
    };
    target_options_add(&set, &target, "--pid");
    FLAGS_ADD(&set, table, NULL);
    target_options_add(&set, &target,
                       "--subprocesses --no-subprocesses --async --arguments --nonblocking " TARGET_NATIVE_OPTIONS);
    flags_find(&set, "--pid")->help = "dump this process; may be repeated";
    flags_find(&set, "--subprocesses")->help = "include the target's descendants";
    flags_find(&set, "--no-subprocesses")->help = "leave out the target's descendants (the default)";
    if (!command_parse(&set, argc, argv)) return command_not_run(&set);
    if (*set.operands || (!target.first_pid && !core)) {
        error_set(&set.error, "say what to dump, and nothing else: -p PID or --core FILE");
        return command_not_run(&set);
    }
    options.native = target.native;
    options.tasks = target.tasks;
    options.subprocesses = target.subprocesses;
    options.nonblocking = target.nonblocking;
    options.arguments = target.keeps_arguments;

    CLEANUP(dump_deinit) struct dump dump;
    dump_init(&dump, &options);
    bool complete = take(&dump, core, &target.pids, &options);
    return (complete || dump.processes.count) && print(&dump, style, json) && complete ? STATUS_OK : STATUS_FAILED;
}
