#include "session/supervisor.h"

#include "platform/clock.h"
#include "session/exit_status.h"

#define GRACE_PERIOD (3 * SECOND)

static void wait_for_command(struct event_loop *loop, int64_t deadline)
{
    while (event_loop_running_command(loop) && clock_now() < deadline) event_loop_wait(loop, deadline);
}

static void terminate_command(struct event_loop *loop, bool by_force)
{
    process_id command = event_loop_running_command(loop);
    if (command) launch_terminate(command, by_force);
    wait_for_command(loop, clock_now() + GRACE_PERIOD);
}

static void show_command_output(FILE *output)
{
    char buffer[BUFSIZ];
    rewind(output);
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, output));) fwrite(buffer, 1, size, stderr);
}

int supervisor_finish(struct event_loop *loop, enum exit_policy policy, bool succeeded, FILE *output)
{
    int own_status = succeeded ? STATUS_OK : STATUS_FAILED;
    if (!loop->has_command) return own_status;

    if (policy == EXIT_POLICY_WAIT_BRIEFLY) wait_for_command(loop, clock_now() + GRACE_PERIOD);
    if (policy != EXIT_POLICY_WAIT && event_loop_command_status(loop) < 0) {
        terminate_command(loop, false);
        terminate_command(loop, true);
        return own_status;
    }
    wait_for_command(loop, EVENTS_NO_DEADLINE);

    int command_status = event_loop_command_status(loop);
    if (command_status > 0 && output) show_command_output(output);
    return command_status > 0 ? command_status : command_status == 0 ? own_status : STATUS_FAILED;
}
