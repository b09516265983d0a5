/* The agent behind `pyprof heap`: how it starts and stops. The hooks are in before anything is recorded. */
#include "agent/heap/hooks.h"
#include "agent/heap/journal.h"

enum {
    LARGEST_SMALL_OBJECT = 512
};

/* A free-threaded build takes not even its large objects from malloc. */
static bool hook_objects(void)
{
    const struct heap_settings *settings = (const void *)link_header()->settings;
    if (!settings->small_objects && !link_header()->runtime.layout.free_threaded) return true;
    return hooks_install_python(settings->small_objects ? 0 : LARGEST_SMALL_OBJECT + 1) ||
           link_fail("this Python has no hooks on its small objects; leave out --small-objects");
}

static bool hook_allocator(void)
{
    const char *refused = hooks_install(&journal_body()->foreign);
    return !refused || link_fail("cannot hook %s(): the process may not make its C library's symbol table writable, or "
                                 "another tool has changed it; run it without that restriction or tool",
                                 refused);
}

bool agent_start(void)
{
    ledger_close();
    const char *missing = python_connect();
    if (missing) return link_fail("the interpreter does not export %s; use `pyprof record` on this program", missing);
    if (hook_objects() && hook_allocator()) {
        ledger_open();
        return true;
    }
    hooks_remove_python();
    python_disconnect();
    return false;
}

bool agent_stop(void)
{
    bool closed = ledger_close();
    hooks_remove();
    hooks_remove_python();
    python_disconnect();
    return closed;
}

void agent_forked(void)
{
    ledger_close();
    if (link_active()) ledger_open();
}
