#include "tools/valgrind_host/valgrind_run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "platform/clock.h"
#include "platform/self.h"
#include "pyprof/tool.h"
#include "session/exit_status.h"
#include "session/supervisor.h"
#include "util/alloc.h"
#include "util/message.h"

#define GRACE_PERIOD (5 * SECOND)
#define TICK (200 * MILLISECOND)
#define LAST_WAIT (5 * MILLISECOND) /* for a program that connects just as the command ends */

#define TOOL_SUFFIX "-" VALGRIND_PLATFORM
#define TOOL_FILE "pyprof-valgrind" TOOL_SUFFIX
/* Valgrind looks for a tool in its own folder, so the tool's name is a path from there through the root. */
#define TO_ROOT "../../../../../../../../../../../../../../../.."

typedef VEC(char *) command_line;

static char *find_launcher(void)
{
    /* A wheel brings its own Valgrind files, which match the Valgrind core that is linked into the tool. */
    AUTO_FREE char *bundled = self_companion("valgrind-core");
    if (bundled && setenv("VALGRIND_LIB", bundled, true) == 0) return alloc_printf("%s/valgrind", bundled);
    /* Debian's `valgrind` is a script around this one, and changes how the program finds libraries and allocates. */
    char *launcher = launch_find_program("valgrind.bin");
    return launcher ? launcher : launch_find_program("valgrind");
}

static bool add_valgrind(command_line *line, struct error *error)
{
    if (!CPU_HAS_VALGRIND_TOOL)
        return error_set(error, "pyprof has no Valgrind tool for " CPU_NAME "; use record or calls");
    AUTO_FREE char *tool = self_companion(TOOL_FILE);
    if (!tool)
        return error_set(error, "this pyprof lacks its Valgrind tool; install the package valgrind, and build pyprof "
                                "again with -Dvalgrind=enabled");
    char *valgrind = find_launcher();
    if (!valgrind) return error_set(error, "Valgrind is not on the PATH; install the package valgrind");
    VEC_PUSH(line, valgrind);
    VEC_PUSH(line, alloc_printf("--tool=" TO_ROOT "%.*s", (int)(strlen(tool) - strlen(TOOL_SUFFIX)), tool));
    return true;
}

static void add_all(command_line *line, const char *const *words)
{
    while (words && *words) VEC_PUSH(line, alloc_string(*words++));
}

static void add_arguments(command_line *line, const struct emulation_options *options, const char *socket_name)
{
    static const char *const usual[] = {
        "--command-line-only=yes", "--quiet", "--vgdb=no", "--trace-children=yes", "--fair-sched=try",
        "--max-threads=4096",      NULL};
    add_all(line, usual);
    const char *log = getenv("PYPROF_VALGRIND_LOG");
    VEC_PUSH(line, alloc_printf("--log-file=%s", log && *log ? log : "/dev/null"));
    VEC_PUSH(line, alloc_printf(TOOL_OPTION_SOCKET "%s", socket_name));
    VEC_PUSH(line, alloc_printf(TOOL_OPTION_MODE "%s", options->mode));
    if (options->lines) VEC_PUSH(line, alloc_string(TOOL_OPTION_LINES));
    if (options->whole_process) VEC_PUSH(line, alloc_string(TOOL_OPTION_WHOLE_PROCESS));
    if (options->only) VEC_PUSH(line, alloc_string(TOOL_OPTION_ONLY));
    add_all(line, options->tool_arguments);
    VEC_PUSH(line, alloc_string("--"));
    add_all(line, (const char *const *)options->command);
    VEC_PUSH(line, NULL);
}

static void command_line_deinit(command_line *line)
{
    VEC_EACH (word, line) free(*word);
    VEC_FREE(line);
}

/* Makes hashes the same in each run. Returns false if the user has chosen another seed. */
static bool fix_hash_seed(void)
{
    const char *chosen = getenv("PYTHONHASHSEED");
    return (!chosen || !*chosen || strcmp(chosen, "0") == 0) && setenv("PYTHONHASHSEED", "0", true) == 0;
}

/* Returns 0, or the exit status for the failure. */
static int launch(struct valgrind_run *run, const struct emulation_options *options, struct launch_options how,
                  struct error *error)
{
    CLEANUP(command_line_deinit) command_line line = {0};
    if (!emulation_init(&run->emulation, options, error) || !add_valgrind(&line, error)) return STATUS_FAILED;
    AUTO_FREE char *program = launch_find_program(options->command[0]);
    if (!program) return launch_explain(options->command[0], errno, error);
    add_arguments(&line, options, run->emulation.address.sun_path + 1);
    run->emulation.names.fixes_hashes = fix_hash_seed();

    how.argv = line.items;
    if (!launch_prepare(&run->loop.launch, &how, error)) return STATUS_FAILED;
    emulation_expect(&run->emulation, run->loop.launch.pid);
    self_raise_descriptor_limit();
    return launch_release(&run->loop.launch, how.argv[0], error) ? 0 : STATUS_FAILED;
}

int valgrind_run_start(struct valgrind_run *run, const struct emulation_options *options)
{
    struct error error;
    struct launch_options how = {0};
    /* First, because it forks. A copy of the listener would outlast pyprof's, and leave programs waiting for ever. */
    if (!event_loop_init(&run->loop, &how, NULL, &error)) {
        message_error("%s", error.message);
        return STATUS_FAILED;
    }
    int failure = launch(run, options, how, &error);
    if (!failure) return 0;
    message_error("%s", error.message);
    emulation_deinit(&run->emulation);
    event_loop_deinit(&run->loop);
    return failure;
}

void valgrind_run_serve(struct valgrind_run *run, struct receiver *receiver)
{
    int64_t deadline = INT64_MAX, next_tick = 0;
    for (int64_t now = clock_now(); !receiver->has_enough && now < deadline; now = clock_now()) {
        bool is_tick = now >= next_tick, is_idle = !run->emulation.programs.count;
        bool ended = (is_tick || is_idle) && !event_loop_running_command(&run->loop);
        emulation_pump(&run->emulation, receiver, &run->loop, now + (ended && is_idle ? LAST_WAIT : TICK));
        if (ended && is_idle && !run->emulation.programs.count) break;
        if ((ended || run->loop.signalled) && deadline == INT64_MAX) deadline = clock_now() + GRACE_PERIOD;
        if (is_tick) next_tick = now + TICK;
        if (is_tick && receiver->tick) receiver->tick(receiver);
    }
    emulation_close(&run->emulation, receiver);
    int fatal_signal = event_loop_command_status(&run->loop) - LAUNCH_STATUS_SIGNALLED;
    run->emulation.outcome.met_fault |= fatal_signal == SIGSEGV || fatal_signal == SIGBUS || fatal_signal == SIGFPE;
}

int valgrind_run_finish(struct valgrind_run *run, bool succeeded)
{
    int status = supervisor_finish(&run->loop, EXIT_POLICY_WAIT, succeeded, NULL);
    event_loop_deinit(&run->loop);
    emulation_deinit(&run->emulation);
    return status;
}

bool valgrind_run_check(const struct emulation *emulation, struct error *error)
{
    const struct names *names = &emulation->names;
    const struct emulation_options *options = names->options;
    const struct emulation_outcome *outcome = &emulation->outcome;
    bool needs_python = options->only || !options->whole_process;
    if (!outcome->programs)
        return error_set(error, "Valgrind could not run %s; PYPROF_VALGRIND_LOG=FILE keeps its messages",
                         options->command[0]);
    if (needs_python && !names->found_interpreter && *names->refusal.message)
        return error_set(error, "%s", names->refusal.message);
    if (needs_python && !names->found_interpreter)
        return error_set(error, "%s ran no CPython; --whole-process measures any program", options->command[0]);
    if (!options->whole_process && !(outcome->entered & CODE_SCRIPT))
        return error_set(error, "%s ran no script as __main__; --whole-process measures all that it does",
                         options->command[0]);
    if (options->only && !(outcome->entered & CODE_CHOSEN))
        return error_set(error, "no Python function named %s ran; without --only, the results list those that do",
                         options->only);
    return true;
}

static void note_programs(struct profile *profile, size_t count, const char *fate)
{
    AUTO_FREE char *note = alloc_printf("%zu %s %s", count, count == 1 ? "process was" : "processes were", fate);
    if (count) profile_add_note(profile, note);
}

void valgrind_run_add_notes(const struct emulation *emulation, struct profile *profile)
{
    const struct emulation_outcome *outcome = &emulation->outcome;
    note_programs(profile, outcome->killed, "killed, so the last moments are missing.");
    note_programs(profile, outcome->unfinished, "still running, and so measured only in part.");
    note_programs(profile, outcome->refused, "not measured, since pyprof ran out of descriptors; raise `ulimit -n`.");
    note_programs(
        profile, emulation_unfollowed(emulation),
        "not measured after an exec: a program that is set-user-id, 32-bit or in another network namespace cannot be.");
    if (outcome->met_unknown_instruction)
        profile_add_note(profile, "The program got SIGILL for an instruction that Valgrind lacks, as it does AVX-512; "
                                  "build it without -march=native.");
    if (outcome->met_fault)
        profile_add_note(profile, "An instruction faulted. It is missing, with those since the last branch before it.");
    if (emulation->names.may_have_jit && emulation->names.met_generated_code)
        profile_add_note(profile, "Generated code ran. If that is CPython's JIT, its cost is the Python caller's, and "
                                  "stands on the last line that it noted; for true lines set PYTHON_JIT=0.");
    if (emulation->names.ignored_class)
        profile_add_note(
            profile,
            "Before Python 3.11 a method does not know its class, so --only chose every function of that name.");
    if (*emulation->names.refusal.message && emulation->names.found_interpreter)
        profile_add_note(profile, emulation->names.refusal.message);
}
