#include "sampler/on_cpu.h"

static int64_t lead_of(struct thread_usage usage, struct thread_switches switches)
{
    return (int64_t)(usage.slices - switches.count);
}

enum on_cpu on_cpu_ask(struct on_cpu_test *test, struct os_thread *task, struct thread_usage usage, bool is_asleep)
{
    struct thread_switches switches;
    if (task->has_rough_usage || !os_thread_read_switches(task, &switches)) return ON_CPU_UNKNOWN;
    /* A thread that arrives or leaves between the readings seems to be off the CPU, so half of those, chosen by the
     * low bit of their clock, count as on it. */
    struct thread_usage before = usage;
    if (lead_of(usage, switches) <= test->lead_when_off && !os_thread_read_usage(task, &usage)) return ON_CPU_UNKNOWN;
    bool has_changed = usage.slices != before.slices || usage.cpu != before.cpu;
    bool gained = switches.count == test->switches.count && usage.cpu > test->usage.cpu;
    test->gains = gained ? test->gains + 1 : 0;
    test->usage = usage;
    test->switches = switches;

    int64_t lead = lead_of(usage, switches);
    if (test->gains >= 2 && lead <= test->lead_when_off) { /* one gain could be that of its last moments on the CPU */
        test->lead_when_off = lead - 1;
    } else if (lead < test->lead_when_off) {
        test->lead_when_off = lead;
        test->in_doubt = true;
    }
    if (is_asleep || lead > test->lead_when_off) test->in_doubt = false;
    if (has_changed) return usage.cpu % 2 ? ON_CPU_YES : ON_CPU_NO;
    return lead > test->lead_when_off ? ON_CPU_YES : test->in_doubt ? ON_CPU_UNKNOWN : ON_CPU_NO;
}
