#include "agent/calls/suspension.h"

#include "agent/calls/open_calls.h"
#include "agent/calls/python.h"

/* The call that is suspended in an await of this one, or 0. */
static uint32_t awaiter_of(uint32_t call)
{
    uint32_t awaiter = open_calls_get(call)->awaiter;
    return awaiter && open_calls_get(awaiter)->awaited == call ? awaiter : 0;
}

/* Ends any wait that the call is part of. */
static void end_wait(uint32_t call, uint64_t now)
{
    for (int step = 0; step < CALLS_MOST_OPEN_CALLS && awaiter_of(call); step++) call = awaiter_of(call);
    struct calls_open_call *outermost = open_calls_get(call);
    uint32_t chain = outermost->chain;
    if (!chain) return;
    outermost->chain = 0;
    /* The chain may be in another thread's tree. */
    __atomic_add_fetch(&globals.body->nodes[chain].wall, calls_excess(now, outermost->waiting_since), __ATOMIC_RELAXED);
}

void suspension_begin_wait(uint32_t call, uint32_t chain, uint64_t now)
{
    open_calls_get(call)->waiting_since = now;
    open_calls_get(call)->chain = chain;
}

void suspension_resume(uint32_t call, uint32_t node, uint64_t now)
{
    struct calls_open_call *record = open_calls_get(call);
    end_wait(call, now);
    record->awaited = 0;
    record->yielded = false;
    record->node = node;
    if (record->counted && !record->since) record->since = now;
}

void suspension_stop_clock(uint32_t call, uint64_t now)
{
    struct calls_open_call *record = open_calls_get(call);
    if (!record->since) return;
    uint64_t stretch = calls_excess(now, record->since);
    record->since = 0;
    record->earlier += stretch;
    calls_add_time(&globals.body->nodes[record->node], stretch, record->earlier);
}

uint32_t suspension_extend(struct tree *tree, uint32_t chain, uint32_t function)
{
    if (!chain) chain = tree->suspended;
    if (globals.body->nodes[chain].function == CALLS_TRUNCATED) return chain;
    uint32_t longer = tree_child(tree, chain, function, globals.settings.most_stacks);
    if (longer) return longer;
    globals_add_finding(CALLS_TOO_MANY_STACKS);
    longer = tree_child(tree, chain, CALLS_TRUNCATED, globals.settings.most_stacks + CALLS_SPARE_NODES / 2);
    return longer ? longer : chain;
}

/* If the call is passing on the value of an await, returns the chain that waits there, and takes it over. */
static uint32_t take_awaited_chain(const struct suspension *latest, uint32_t call, uint64_t value)
{
    struct calls_open_call *record = open_calls_get(call), *awaited = open_calls_get(latest->call);
    uint32_t chain = awaited->chain;
    if (!latest->call || !chain || latest->receiver != record->frame || latest->value != value) return 0;
    awaited->chain = 0;
    awaited->awaiter = call;
    record->awaited = latest->call;
    return chain;
}

static uint32_t function_of(uint32_t call)
{
    return globals.body->nodes[open_calls_get(call)->node].function;
}

void suspension_yield(struct suspension *latest, struct tree *tree, uint32_t call, uint64_t value, uint64_t receiver,
                      uint64_t now)
{
    bool awaits = python_awaits(open_calls_get(call)->frame, value);
    open_calls_get(call)->yielded = true;
    if (!awaits) suspension_stop_clock(call, now);
    uint32_t chain = take_awaited_chain(latest, call, value);
    latest->call = 0;
    if (!awaits && !chain) return;

    chain = suspension_extend(tree, chain, function_of(call));
    /* After a throw() that was caught, the calls around this one are still suspended. */
    for (int step = 0; step < CALLS_MOST_OPEN_CALLS && awaiter_of(call); step++) {
        call = awaiter_of(call);
        chain = suspension_extend(tree, chain, function_of(call));
    }
    suspension_begin_wait(call, chain, now);
    *latest = (struct suspension){call, value, receiver};
}
