#include "tools/dump/dump.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/native_flags.h"
#include "util/alloc.h"
#include "util/message.h"

enum {
    CHARACTERS_PER_LOCALS_FLAG = 128,
    USUAL_WIDTH = 80,
    FIRST_WITH_TASKS = 0x03080000
};

enum {
    KEY_NONBLOCKING = FLAG_LONG_ONLY,
    KEY_SHOW_SECRETS,
    KEY_FULL_FILENAMES,
    KEY_ASYNC,
    KEY_NO_SUBPROCESSES,
    KEY_ARGUMENTS,
};

static const struct flag flags[] = {
    {'p', "pid", "PID", "dump this process; may be repeated"},
    {'c', "core", "FILE", "dump this core file, from the kernel or gcore"},
    {'l', "locals", NULL, "show local variables; repeat it for longer values"},
    {KEY_SHOW_SECRETS, "show-secrets", NULL, "with -l, also show what is named like a password, token or key"},
    {'j', "json", NULL, "print JSON"},
    {'s', "subprocesses", NULL, "include descendants"},
    {KEY_NO_SUBPROCESSES, "no-subprocesses", NULL, "leave them out (the default)"},
    {KEY_ASYNC, "async", NULL, "include suspended asyncio tasks, with their await chains"},
    {KEY_FULL_FILENAMES, "full-filenames", NULL, "label with whole paths"},
    FLAG_ARGUMENTS(KEY_ARGUMENTS),
    {KEY_NONBLOCKING, "nonblocking", NULL, "never stop the target"},
    {0},
};

struct settings {
    struct dump_options options;
    struct label_style style;
    pid_list pids;
    const char *core;
    bool json;
};

static bool apply(void *context, int key, const char *value, struct error *error)
{
    struct settings *settings = context;
    struct dump_options *options = &settings->options;
    switch (key) {
    case 'p': return flags_add_pid(value, &settings->pids, error);
    case 'c': settings->core = value; break;
    case 'l': options->repr_budget += CHARACTERS_PER_LOCALS_FLAG; break;
    case KEY_SHOW_SECRETS: options->shows_secrets = true; break;
    case 'j': settings->json = true; break;
    case 's': options->subprocesses = true; break;
    case KEY_NO_SUBPROCESSES: options->subprocesses = false; break;
    case KEY_ASYNC: options->tasks = true; break;
    case KEY_FULL_FILENAMES: settings->style.full_filenames = true; break;
    case KEY_ARGUMENTS: options->arguments = true; break;
    case KEY_NONBLOCKING: options->nonblocking = true; break;
    default: native_flags_apply(&options->native, key); break;
    }
    return true;
}

static enum flags_result parse(struct settings *settings, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {.command = "dump",
                                            .usage = "Usage: pyprof dump [OPTION]... -p PID\n       pyprof dump "
                                                     "[OPTION]... --core FILE\n\nPrints the stack of every thread.\n",
                                            .groups = {flags, native_flags},
                                            .apply = apply};
    char **rest;
    enum flags_result parsed = flags_parse(&table, argc, argv, settings, &rest, error);
    if (parsed != FLAGS_PARSED || (!*rest && (settings->pids.count || settings->core))) return parsed;
    error_set(error, "say what to dump, and nothing else: -p PID or --core FILE");
    return FLAGS_WRONG;
}

static bool print(const struct dump *dump, const struct settings *settings, struct error *error)
{
    VEC_EACH (process, &dump->processes)
        if (settings->options.tasks && process->version < FIRST_WITH_TASKS)
            message_note("process %d runs Python %s, and --async needs 3.8", process->pid, process->version_name);
    struct winsize window;
    int width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_WIDTH;
    if (settings->json)
        dump_print_json(dump, settings->style, stdout);
    else
        dump_print_text(dump, settings->style, width, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) || error_set(error, "cannot write the dump: %m");
}

/* A process that fails does not keep the others from being dumped. Returns whether all were. */
static bool take(struct dump *dump, const struct settings *settings)
{
    bool whole = true;
    for (size_t i = 0; i < (settings->core ? 1 : settings->pids.count); i++) {
        struct error error;
        bool taken = settings->core ? dump_core(dump, settings->core, &settings->options, &error)
                                    : dump_live(dump, settings->pids.items[i], &settings->options, &error);
        VEC_EACH (warning, &dump->warnings) message_note("%s", *warning);
        dump->warnings.count = 0;
        if (!taken) message_error("%s", error.message);
        whole &= taken;
    }
    return whole;
}

static int run(const struct settings *settings)
{
    CLEANUP(dump_deinit) struct dump dump;
    dump_init(&dump, &settings->options);
    bool whole = take(&dump, settings);
    if (!whole && !dump.processes.count) return STATUS_FAILED;
    dump_drop_repeats(&dump);
    struct error error;
    if (print(&dump, settings, &error)) return whole ? STATUS_OK : STATUS_FAILED;
    message_error("%s", error.message);
    return STATUS_FAILED;
}

int command_dump(int argc, char **argv)
{
    struct settings settings = {0};
    struct error error;
    enum flags_result parsed = parse(&settings, argc, argv, &error);
    int status = parsed == FLAGS_PARSED ? run(&settings) : flags_status("dump", parsed, &error);
    VEC_FREE(&settings.pids);
    return status;
}
