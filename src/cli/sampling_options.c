#include "cli/sampling_options.h"

#include <string.h>

#include "sampler/engine.h"

enum {
    DEFAULT_RATE = 100,
    HIGHEST_RATE = 100000
};

enum {
    KEY_ENGINE = FLAG_LONG_ONLY,
    KEY_NONBLOCKING,
    KEY_ASYNC,
    KEY_KERNEL,
    KEY_NO_SUBPROCESSES,
};

const struct flag sampling_flags[] = {
    {'p', "pid", "PID", "attach to this process; may be repeated"},
    {'r', "rate", "HZ", "samples a second (default: 100)"},
    {'i', "idle", NULL, "include waiting threads: wall time instead of CPU time"},
    {'g', "gil", NULL, "only the thread that holds the GIL"},
    {'s', "subprocesses", NULL, "show each process at the root of its stacks"},
    {KEY_NO_SUBPROCESSES, "no-subprocesses", NULL, "leave out the descendants"},
    {KEY_ASYNC, "async", NULL, "include suspended asyncio tasks, with their await chains"},
    {KEY_KERNEL, "kernel", NULL, "show the kernel's frames too (bpf only)"},
    {KEY_ENGINE, "engine", "NAME", "auto, bpf (exact), ptrace (exact; brief stops) or read (approximate)"},
    {KEY_NONBLOCKING, "nonblocking", NULL, "never stop the target"},
    {0},
};

void sampling_options_init(struct sampling_options *options)
{
    *options =
        (struct sampling_options){.capture = {.rate = DEFAULT_RATE, .subprocesses = true, .launch.output_fd = -1}};
}

void sampling_options_deinit(struct sampling_options *options)
{
    VEC_FREE(&options->capture.more_pids);
}

static bool choose_engine(struct capture_options *capture, const char *name, struct error *error)
{
    capture->engine = NULL;
    for (const struct engine *const *engine = engines; *engine; engine++)
        if (strcmp(name, (*engine)->name) == 0) capture->engine = *engine;
    return capture->engine || strcmp(name, "auto") == 0 ||
           error_set(error, "there is no engine '%s'; use auto, bpf, ptrace or read", name);
}

static bool choose_rate(struct capture_options *capture, const char *value, struct error *error)
{
    long rate;
    if (!flags_integer("--rate", value, 1, HIGHEST_RATE, &rate, error)) return false;
    capture->rate = (uint32_t)rate;
    return true;
}

bool sampling_options_apply(struct sampling_options *options, int key, const char *value, struct error *error)
{
    struct capture_options *capture = &options->capture;
    switch (key) {
    case 'p':
        return capture->pid ? flags_add_pid(value, &capture->more_pids, error) : flags_pid(value, &capture->pid, error);
    case 'r': return choose_rate(capture, value, error);
    case KEY_ENGINE: return choose_engine(capture, value, error);
    case 'i': capture->idle = true; break;
    case 'g': capture->gil = true; break;
    case 's':
    case KEY_NO_SUBPROCESSES: capture->subprocesses = options->shows_processes = key == 's'; break;
    case KEY_KERNEL: capture->kernel = true; break;
    case KEY_ASYNC: capture->tasks = true; break;
    case KEY_NONBLOCKING: options->nonblocking = true; break;
    default: native_flags_apply(&options->native, key); break;
    }
    return true;
}

bool sampling_options_settle(struct sampling_options *options, char **command, struct error *error)
{
    struct capture_options *capture = &options->capture;
    if (!capture->pid && !*command)
        return error_set(error, "say what to profile: -p PID, or a command such as -- python script.py");
    if (capture->pid && *command) return error_set(error, "give either -p PID or a command, not both");
    if (options->nonblocking && capture->engine == &engine_ptrace)
        return error_set(error, "the ptrace engine stops the target; use either it or --nonblocking");
    if (capture->kernel && capture->engine && capture->engine != &engine_bpf)
        return error_set(error, "only the bpf engine sees the kernel's frames; use either --kernel or this engine");
    capture->launch.argv = command;
    capture->native = options->native != NATIVE_NONE;
    if (!capture->engine && !capture->kernel) capture->fallback = options->nonblocking ? &engine_read : &engine_ptrace;
    if (!capture->engine) capture->engine = &engine_bpf;
    return true;
}
