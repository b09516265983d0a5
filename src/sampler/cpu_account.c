#include "sampler/cpu_account.h"

#include "platform/clock.h"
#include "platform/self.h"
#include "util/macros.h"

#define SHORTEST_GAP (20 * MILLISECOND)
#define LONGEST_GAP (250 * MILLISECOND)

enum {
    REST_PER_READING = 200
};

void cpu_account_init(struct cpu_account *account, const struct engine_context *context, int64_t now)
{
    *account = (struct cpu_account){
        .context = *context,
        .unsampled = {.period = SECOND / context->options->rate, .is_random = !context->counts->engine.polls},
        .sent_until = now};
}

static int64_t publish(const struct cpu_account *account, struct cpu_split cpu)
{
    struct capture_counts *counts = account->context.counts;
    counts->target_cpu = cpu.python;
    counts->other_cpu = cpu.other;
    counts->unseen_cpu = cpu.unseen;
    return cpu.python;
}

static int64_t explained(const struct cpu_account *account)
{
    return account->context.counts->sampled_cpu + account->context.counts->filtered_cpu;
}

/* It is not known whether unsampled time was spent holding the GIL. */
static void send_unsampled(struct cpu_account *account, int64_t cpu, int64_t now)
{
    if (!cpu || account->context.options->gil) return;
    struct record_sample record = {
        .time = MAX(account->sent_until, now - cpu),
        .weights = {(uint64_t)(cpu / account->unsampled.period), (uint64_t)cpu, (uint64_t)cpu}};
    account->sent_until = now;
    if (!STREAM_WRITE(account->context.tree->stream, RECORD_UNSAMPLED, STREAM_PART(record)))
        account->unsampled.booked -= cpu;
}

static struct cpu_split read_cpu(const struct cpu_account *account)
{
    struct process_tree *tree = account->context.tree;
    if (tree->is_subreaper) self_reap_children(tree->launched);
    return process_tree_read_cpu(tree);
}

void cpu_account_update(struct cpu_account *account, const struct engine *engine, void *state, int64_t now)
{
    if (now < account->next_reading) return;
    struct capture_counts *counts = account->context.counts;
    int64_t start = clock_now(), total = publish(account, read_cpu(account));
    int64_t explained_or_held = explained(account) + (engine->held_cpu ? engine->held_cpu(state) : 0);
    send_unsampled(account, unsampled_update(&account->unsampled, total, explained_or_held, now), now);
    counts->excess_cpu = unsampled_excess(&account->unsampled, total, MAX(explained_or_held, explained(account)));
    account->next_reading = now + MIN(MAX(REST_PER_READING * (clock_now() - start), SHORTEST_GAP), LONGEST_GAP);
}

void cpu_account_stop(struct cpu_account *account)
{
    read_cpu(account);
}

void cpu_account_finish(struct cpu_account *account, int64_t now)
{
    int64_t total = publish(account, cpu_totals_split(&account->context.tree->cpu));
    send_unsampled(account, unsampled_finish(&account->unsampled, total, explained(account)), now);
}
