#include "valgrind/functions.h"

#include "util/arena.h"
#include "valgrind/channel.h"

#include <pub_tool_rangemap.h>

static RangeMap *known; /* to a struct tool_function, or 0 */
static struct arena answers;
static bool remapped = true;

static RangeMap *ranges(void)
{
    if (!known) known = VG_(newRangeMap)(VG_(malloc), "pyprof", VG_(free), 0);
    return known;
}

static const struct tool_function *ask(uint64_t address)
{
    static const struct tool_function unknown = {.flags = FUNCTION_STUB};
    struct tool_function_question question = {address, remapped};
    struct tool_function answer;
    remapped = false;
    channel_send(TOOL_ASK_FUNCTION, &question, sizeof question);
    if (!channel_receive(&answer, sizeof answer)) return &unknown;
    const struct tool_function *function = arena_copy(&answers, &answer, sizeof answer);
    VG_(bindRangeMap)(ranges(), function->start, function->end - 1, (UWord)function);
    return function;
}

const struct tool_function *functions_at(uint64_t address)
{
    UWord first, last, function;
    VG_(lookupRangeMap)(&first, &last, &function, ranges(), address);
    return function ? (const struct tool_function *)function : ask(address);
}

void functions_forget(uint64_t start, uint64_t size, bool executable)
{
    if (!size) return;
    remapped |= executable;
    UWord first, last, function;
    VG_(lookupRangeMap)(&first, &last, &function, ranges(), start);
    if (function || last < start + size - 1) VG_(bindRangeMap)(ranges(), start, start + size - 1, 0);
}
