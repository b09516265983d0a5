/* The agent behind `pyprof heap`: how it starts and stops. All hooks are installed before recording begins. */
#include "agent/heap/codes.h"
#include "agent/heap/free_lists.h"
#include "agent/heap/hooks.h"
#include "agent/heap/pools.h"
#include "agent/heap/records.h"

/* The records get a separate mapping, which grows with them. */
const size_t agent_mapped_size = RECORDS_FIRST_MAPPED;

/* A free-threaded build always needs these hooks: not even its large objects come from malloc. */
static bool hook_objects(void)
{
    const struct heap_settings *settings = (const void *)agent_header()->settings;
    free_lists_init(settings->small_objects);
    if (!settings->small_objects && !agent_header()->runtime.layout.free_threaded) return true;
    return hooks_install_python(settings->small_objects ? 0 : HEAP_LARGEST_SMALL_OBJECT + 1) ||
           agent_fail("this Python has no hooks on its small objects; leave out --small-objects");
}

static bool hook_allocator(void)
{
    const char *refused = hooks_install(&shared_body()->foreign);
    return !refused ||
           agent_fail("cannot hook %s(): the process may not make its C library's symbol table writable, or "
                      "another tool has changed it; run it without that restriction or tool",
                      refused);
}

static bool open_tables(void)
{
    shared_body()->malloc_code = hooks_malloc_code();
    return allocations_open();
}

static bool start_recording(void)
{
    if (open_tables()) {
        pools_hook_loaded(allocations_hook_pool);
        return true;
    }
    hooks_remove();
    return agent_fail("it has no memory left for the agent's tables; raise its limits");
}

bool agent_start(void)
{
    allocations_close();
    const char *missing = python_init();
    if (missing) return agent_fail("the interpreter does not export %s; use `pyprof record` on this program", missing);
    if (hook_objects() && hook_allocator() && start_recording()) return true;
    hooks_remove_python();
    codes_unhook();
    return false;
}

bool agent_stop(void)
{
    bool closed = allocations_close();
    pools_unhook();
    hooks_remove();
    hooks_remove_python();
    codes_unhook();
    return closed;
}

void agent_forked(void)
{
    allocations_close();
    if (agent_is_active()) open_tables();
}
