#include "agent/heap/native.h"

#include "agent/heap/journal.h"
#include "agent/heap/modules.h"
#include "agent/heap/pages.h"

enum {
    MOST_FRAMES = 8192,
    RULE_BITS = 15,
    LARGEST_FRAME = 1 << 28,
    LARGEST_GAP = 1 << 20,
};

/* What is known of a return address. A free slot has none. */
struct known_call {
    uint64_t pc;
    struct call_rule rule;
    uint32_t module : 31, in_interpreter : 1;
};

static struct known_call calls[1 << RULE_BITS];
static size_t call_count;
static uint64_t interpreter_inode;

/* Most stacks share their older frames with the one before, whose rules and nodes then need no look-up. */
static struct call_frame last[MOST_FRAMES], fresh[MOST_FRAMES];
static size_t reusable;

/* Whole pages of the stack that this thread last ran on. */
static THREAD_LOCAL struct {
    uint64_t low, high;
} readable;

uint32_t native_open(uint64_t interpreter_code)
{
    native_forget();
    const struct module *module = modules_find(interpreter_code);
    interpreter_inode = module ? module->inode : UINT64_MAX;
    return module ? module->id : 0;
}

static void forget_calls(void)
{
    pages_clear(calls, sizeof calls);
    call_count = 0;
}

void native_forget(void)
{
    forget_calls();
    modules_forget();
    reusable = 0;
}

static void start_reading(uint64_t sp)
{
    if (sp >= readable.low && sp <= readable.high) return;
    uint64_t page = sp & -pages_size();
    while (readable.low - page - 1 < LARGEST_GAP && pages_readable(readable.low - pages_size()))
        readable.low -= pages_size();
    if (readable.low != page) readable.low = readable.high = page;
}

static __attribute__((noinline)) bool read_on_to(uint64_t end)
{
    if (end - readable.high > LARGEST_FRAME) return false;
    while (readable.high < end && pages_readable(readable.high)) readable.high += pages_size();
    return readable.high >= end;
}

static inline bool read_word(const struct caller *frame, uint64_t address, uint64_t *word)
{
    if (address < frame->sp || address % sizeof *word || (address >= readable.high && !read_on_to(address | 1)))
        return false;
    *word = *(const uint64_t *)address;
    return true;
}

/* Turns a frame's registers into its caller's, or spoils them. */
static inline bool step(const struct call_rule *rule, struct caller *frame)
{
    uint64_t cfa = (rule->cfa_from_fp ? frame->fp : frame->sp) + (uint64_t)rule->cfa_offset;
    if (rule->kind != CALL_RULE_OFFSETS || (rule->cfa_is_loaded && !read_word(frame, cfa, &cfa))) return false;
    uint64_t saved_fp = (rule->fp_place == FP_NEAR_FP ? frame->fp : cfa) + (uint64_t)rule->fp_offset;
    if (rule->fp_place != FP_UNCHANGED && !read_word(frame, saved_fp, &frame->fp)) return false;
    if (!read_word(frame, cfa - sizeof cfa, &frame->pc)) return false;
    frame->sp = cfa;
    return frame->pc != 0;
}

static struct known_call *slot_of(uint64_t pc)
{
    size_t i = pages_slot(pc, RULE_BITS);
    while (calls[i].pc != pc && calls[i].pc) i = (i + 1) % (1 << RULE_BITS);
    return &calls[i];
}

/* NULL outside all code. Sets `fleeting` if the answer may not be kept. */
static __attribute__((noinline)) const struct known_call *learn(uint64_t pc, bool *fleeting)
{
    static struct known_call call;
    const struct module *module = modules_find(pc - 1);
    if (!module) return NULL;
    call = (struct known_call){.pc = pc, .module = module->id, .in_interpreter = module->inode == interpreter_inode};
    if (module->unwind_header) call.rule = eh_frame_rule(module->unwind_header, pc - 1);
    *fleeting |= module->fleeting;
    if (module->fleeting) return &call;
    if (call_count >= (1 << RULE_BITS) / 2) forget_calls();
    call_count++;
    *slot_of(pc) = call;
    return &call;
}

/* Of the last stack, the index of the oldest frame to which the one at `index` still leads. */
static size_t follow_last(size_t index, struct caller frame)
{
    while (index && step(&last[index].rule, &frame) && frame.sp == last[index - 1].sp && frame.pc == last[index - 1].pc)
        index--;
    return index;
}

struct walk {
    size_t shared; /* frames of `last` */
    size_t count;  /* and of `fresh`, innermost first */
    bool cut, fleeting;
};

static struct walk walk_from(struct caller frame)
{
    struct walk walk = {.shared = reusable};
    for (;;) {
        while (walk.shared && last[walk.shared - 1].sp < frame.sp) walk.shared--;
        if (walk.shared && last[walk.shared - 1].sp == frame.sp && last[walk.shared - 1].pc == frame.pc &&
            walk.shared + walk.count <= MOST_FRAMES) {
            size_t reached = follow_last(walk.shared - 1, frame);
            if (!reached) return walk;
            walk.shared = reached;
        }
        const struct known_call *call = slot_of(frame.pc);
        if (!call->pc) call = learn(frame.pc, &walk.fleeting);
        walk.cut = walk.count == MOST_FRAMES;
        if (!call || walk.cut) break;
        fresh[walk.count++] =
            (struct call_frame){frame.sp, frame.pc, call->rule, call->module, 0, call->in_interpreter};
        if (!step(&call->rule, &frame)) break;
    }
    walk.shared = 0;
    return walk;
}

struct call_stack native_unwind(struct caller caller)
{
    start_reading(caller.sp);
    struct walk walk = walk_from(caller);
    size_t count = walk.shared;
    for (; walk.count; count++) {
        struct call_frame *frame = &last[count];
        *frame = fresh[--walk.count];
        struct heap_native node = {count ? last[count - 1].node : 0, frame->module, frame->pc};
        if (node.module && (node.caller || !count))
            frame->node = journal_intern(HEAP_NATIVE, &node, sizeof node, sizeof node);
    }
    /* A walk that failed on the way might get further with other registers. */
    reusable = count && !walk.fleeting && last[0].rule.kind != CALL_RULE_OFFSETS ? count : 0;
    return (struct call_stack){last, count, walk.cut, count && last[0].rule.kind == CALL_RULE_SIGNAL};
}
