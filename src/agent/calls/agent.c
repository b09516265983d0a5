/* The agent behind `pyprof calls`: how it starts and stops. */
#include <string.h>

#include "agent/calls/callables.h"
#include "agent/calls/functions.h"
#include "agent/calls/hooks.h"
#include "agent/calls/namesakes.h"
#include "agent/calls/open_calls.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"

struct session session = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const struct hooks *hooks;

static void begin(void)
{
    session.serial++;
    session.body->hook = (uintptr_t)hooks->profile_function;
    functions_reset();
    open_calls_reset();
    threads_reset();
}

static void end(void)
{
    session.serial++;
    threads_deinit();
    functions_deinit();
}

const size_t agent_mapped_size = SIZE_MAX;

bool agent_start(void)
{
    session.body = link_body;
    memcpy(&session.settings, link_header()->settings, sizeof session.settings);
    if (!python_bind() || !namesakes_bind() || (session.settings.builtins && !callables_init()))
        return link_fail("the interpreter does not export Python's C API; `pyprof record` needs none");
    stopwatch_calibrate();
    interpreter_watch_life();
    session.life = interpreter_life();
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
    session.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    begin();
}
