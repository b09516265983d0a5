#include "tools/valgrind_host/valgrind_run.h"

#include <signal.h>

#include "platform/clock.h"
#include "platform/self.h"
#include "session/exit_status.h"
#include "session/supervisor.h"
#include "tools/valgrind_host/command.h"
#include "util/alloc.h"
#include "util/message.h"

#define GRACE_PERIOD (5 * SECOND)
#define TICK (200 * MILLISECOND)
#define LAST_WAIT (5 * MILLISECOND) /* for a program that connects just as the command ends */

static int launch(struct valgrind_run *run, const struct emulation_options *options, struct launch_options how,
                  struct error *error)
{
    if (!emulation_init(&run->emulation, options, error)) return STATUS_FAILED;
    CLEANUP(command_deinit) command_line line = {0};
    int failure = command_build(&line, options, emulation_socket_name(&run->emulation), error);
    if (failure) return failure;
    run->emulation.names.fixes_hashes = command_fix_hash_seed();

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
