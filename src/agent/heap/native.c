#include "agent/heap/native.h"

#include <string.h>

#include "agent/hash_table.h"
#include "agent/heap/modules.h"
#include "agent/heap/pages.h"
#include "agent/heap/records.h"
#include "agent/readable.h"
#include "util/macros.h"

enum {
    MOST_FRAMES = 8192,
    RULE_BITS = 15,
    RECENT_BITS = 9,
    LARGEST_FRAME = 1 << 28,
    LARGEST_GAP = 1 << 20,
};

/* This table never grows: it is emptied when it is half full. */
static struct known_call call_slots[1 << RULE_BITS];
static struct hash_table calls = {call_slots, .capacity = 1 << RULE_BITS, .bits = RULE_BITS};
static struct known_call recent[1 << RECENT_BITS]; /* a cache of that table, small enough to stay in the L1 cache */

/* Most stacks share their older frames with the one before, whose rules and nodes then need no look-up. */
static struct backtrace_frame last[MOST_FRAMES], fresh[MOST_FRAMES];
static uint32_t nodes[MOST_FRAMES];
/* How many frames of `last` there are, may be shared, have nodes, and have plain rules (but for the outermost). */
static size_t depth, reusable, interned, plain;

/* Whole pages of the stack that this thread last ran on. */
static THREAD_LOCAL struct {
    uint64_t low, high;
} readable;

static void forget_calls(void)
{
    pages_clear(call_slots, sizeof call_slots);
    calls.count = 0;
}

void native_forget(void)
{
    forget_calls();
    pages_clear(recent, sizeof recent);
    modules_forget();
    reusable = 0;
}

static void start_reading(uint64_t sp)
{
    if (sp >= readable.low && sp <= readable.high) return;
    uint64_t page = sp & -pages_size();
    while (readable.low - page - 1 < LARGEST_GAP && readable_at(readable.low - pages_size()))
        readable.low -= pages_size();
    if (readable.low != page) readable.low = readable.high = page;
}

static __attribute__((noinline)) bool read_on_to(uint64_t end)
{
    if (end - readable.high > LARGEST_FRAME) return false;
    while (readable.high < end && readable_at(readable.high)) readable.high += pages_size();
    return readable.high >= end;
}

static inline bool read_word(const struct caller *frame, uint64_t address, uint64_t *word)
{
    if (address < frame->sp || address % sizeof *word || (address >= readable.high && !read_on_to(address | 1)))
        return false;
    *word = *(const uint64_t *)address;
    return true;
}

static inline bool step_by_offsets(const struct call_rule *rule, struct caller *frame)
{
    uint64_t cfa = (rule->cfa_from_fp ? frame->fp : frame->sp) + (uint64_t)rule->cfa_offset;
    if (rule->kind < CALL_RULE_OFFSETS || (rule->cfa_is_loaded && !read_word(frame, cfa, &cfa))) return false;
    uint64_t saved_fp = (rule->fp_place == FP_NEAR_FP ? frame->fp : cfa) + (uint64_t)rule->fp_offset;
    if (rule->fp_place != FP_UNCHANGED && !read_word(frame, saved_fp, &frame->fp)) return false;
    if (!read_word(frame, cfa - sizeof cfa, &frame->pc)) return false;
    frame->sp = cfa;
    return true;
}

/* Turns a frame's registers into its caller's. On failure they are left undefined. */
static inline __attribute__((always_inline)) bool step(const struct call_rule *rule, struct caller *frame)
{
    uint64_t cfa = frame->sp + (uint64_t)rule->cfa_offset;
    if (__builtin_expect(rule->kind != CALL_RULE_PLAIN || cfa >= readable.high, false))
        return step_by_offsets(rule, frame);
    uint64_t saved_fp = *(const volatile uint64_t *)(cfa + (uint64_t)rule->fp_offset); /* loading avoids a branch */
    frame->pc = ((const uint64_t *)cfa)[-1];
    frame->sp = cfa;
    frame->fp = rule->fp_offset ? saved_fp : frame->fp;
    return true;
}

static uint64_t key_of(const void *call)
{
    return ((const struct known_call *)call)->pc;
}

/* NULL outside all code. Sets `is_transient` if the answer may not be kept. */
static __attribute__((noinline)) const struct known_call *find_call(uint64_t pc, bool *is_transient)
{
    static const struct hash_table_type table_type = {sizeof(struct known_call), .key = key_of};
    static struct known_call call;
    const struct known_call *slot;
    HASH_TABLE_PROBE (slot, &calls, pc)
        if (slot->pc == pc) return memcpy(&recent[hash_slot(pc, RECENT_BITS)], slot, sizeof call);
    const struct module *module = modules_find(pc - 1);
    if (!module) return NULL;
    call = (struct known_call){pc, eh_frame_rule(&module->file, pc - 1), module->id};
    *is_transient |= module->is_transient;
    if (module->is_transient) return &call;
    if (calls.count >= calls.capacity / 2) forget_calls();
    hash_table_insert(&calls, &table_type, &call);
    return &call;
}

static bool is_at(const struct backtrace_frame *known, const struct caller *frame)
{
    return known->sp == frame->sp && known->call.pc == frame->pc;
}

/* Returns the index of the oldest frame in `last` that the frame at `index` still unwinds to. */
static size_t follow_last(size_t index, struct caller frame)
{
    /* Where plain rules lead does not depend on the stack, so the return addresses can be checked all at once. */
    if (index < plain && last[0].sp <= readable.high) {
        while (index && ((const uint64_t *)last[index - 1].sp)[-1] == last[index - 1].call.pc) index--;
        return index;
    }
    while (index && step(&last[index].call.rule, &frame) && is_at(&last[index - 1], &frame)) index--;
    return index;
}

/* Fills `fresh`, innermost first, and returns how many. `*shared` becomes how many frames of `last` lie beyond them. */
static size_t walk_from(struct caller frame, size_t *shared, bool *is_transient)
{
    size_t count = 0;
    for (size_t left = reusable; count < MOST_FRAMES;) {
        while (left && last[left - 1].sp < frame.sp) left--;
        if (left && is_at(&last[left - 1], &frame) && left + count <= MOST_FRAMES) {
            *shared = left;
            left = follow_last(left - 1, frame);
            if (!left) return count;
        }
        const struct known_call *call = &recent[hash_slot(frame.pc, RECENT_BITS)];
        if (!frame.pc || (call->pc != frame.pc && !(call = find_call(frame.pc, is_transient)))) break;
        fresh[count].sp = frame.sp;
        fresh[count++].call = *call;
        if (!step(&call->rule, &frame)) break;
    }
    *shared = 0;
    return count;
}

struct backtrace native_unwind(struct caller caller)
{
    start_reading(caller.sp);
    bool is_transient = false;
    size_t shared, count = walk_from(caller, &shared, &is_transient);
    interned = MIN(interned, shared);
    depth = shared + count;
    uint64_t hash = shared ? last[shared - 1].hash : 0;
    for (struct backtrace_frame *frame = &last[shared]; count--; frame++) {
        hash = hash_mix(hash + fresh[count].call.module, fresh[count].call.pc);
        *frame = (struct backtrace_frame){fresh[count].sp, fresh[count].call, hash};
    }
    plain = MAX(MIN(plain, shared), 1);
    while (plain < depth && last[plain].call.rule.kind == CALL_RULE_PLAIN) plain++;
    /* A walk that failed on the way might get further with other registers. */
    unsigned end = depth ? last[0].call.rule.kind : CALL_RULE_OFFSETS;
    reusable = !is_transient && end < CALL_RULE_OFFSETS ? depth : 0;
    return (struct backtrace){last, depth, hash, depth == MOST_FRAMES, end == CALL_RULE_SIGNAL};
}

bool native_intern(uint32_t *node)
{
    for (; interned < depth; interned++) {
        const struct known_call *call = &last[interned].call;
        struct heap_native key = {interned ? nodes[interned - 1] : 0, call->module, call->pc};
        nodes[interned] = key.module ? records_intern(HEAP_NATIVE, &key, sizeof key, sizeof key) : 0;
        if (!nodes[interned]) return false;
    }
    *node = depth ? nodes[depth - 1] : 0;
    return true;
}
