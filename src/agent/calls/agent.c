/* The agent behind `pyprof calls`: how it starts and stops. */
#include <string.h>

#include "agent/calls/callables.h"
#include "agent/calls/code_identity.h"
#include "agent/calls/functions.h"
#include "agent/calls/hooks.h"
#include "agent/calls/open_calls.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"

struct globals globals = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const struct hooks *hooks;

static void begin(void)
{
    globals.serial++;
    globals.body->hook = (uintptr_t)hooks->profile_function;
    functions_reset();
    open_calls_reset();
    threads_reset();
}

static void end(void)
{
    globals.serial++;
    threads_deinit();
    functions_deinit();
}

const size_t agent_mapped_size = SIZE_MAX;

bool agent_start(void)
{
    globals.body = agent_body;
    memcpy(&globals.settings, agent_header()->settings, sizeof globals.settings);
    if (!python_bind() || !code_identity_bind() || (globals.settings.builtins && !callables_init()))
        return agent_fail("the interpreter does not export Python's C API; `pyprof record` needs none");
    thread_timer_calibrate();
    interpreter_track_restarts();
    globals.generation = interpreter_generation();
    hooks = python_layout()->builtin_vectorcall ? &monitoring_hooks : &profiling_hooks;
    begin();
    if (hooks->install()) return true;
    end();
    return false;
}

bool agent_stop(void)
{
    hooks->remove();
    end();
    return true;
}

void agent_forked(void)
{
    globals.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    begin();
}
