#include "tools/calls/tree_reader.h"

#include <string.h>

#include "util/alloc.h"
#include "util/macros.h"

enum {
    DEEPEST = CALLS_MOST_DEPTH + 3 /* with [truncated], a caller and a callee */
};

/* Where a node lies in the profile. */
struct place {
    uint32_t thread, stack;
    uint16_t depth;
    bool known;
    bool suspended; /* then `stack` has only [suspended], as the nodes are in reverse */
};

struct tree_reader {
    struct tree_output *output;
    const struct calls_body *body;
    const struct watch *watch;
    pid_t pid;
    uint32_t process;
    uint32_t node_count;
    uint64_t end;
    struct place *places;
    struct map frames; /* by function: one more than the frame */
};

static uint32_t read_function(const struct tree_reader *reader, uint32_t function)
{
    struct tree_output *output = reader->output;
    struct calls_function header;
    if (function == CALLS_TRUNCATED) return markers_frame(&output->markers, MARKER_TRUNCATED);
    if (function == CALLS_SUSPENDED)
        return profile_frame(output->profile, &(struct frame){.name = "[suspended]", .kind = FRAME_WAIT});
    if (function > CALLS_NAMES_SIZE - sizeof header) return markers_frame(&output->markers, MARKER_UNREADABLE);
    memcpy(&header, reader->body->names + function, sizeof header);
    if ((size_t)header.name_size + header.file_size > CALLS_NAMES_SIZE - sizeof header - function)
        return markers_frame(&output->markers, MARKER_UNREADABLE);

    const char *text = (const char *)reader->body->names + function + sizeof header;
    AUTO_FREE char *name = alloc_check(strndup(text, header.name_size));
    AUTO_FREE char *file = alloc_check(strndup(text + header.name_size, header.file_size));
    if (header.first_line < 0)
        return profile_frame(output->profile, &(struct frame){.name = name, .kind = FRAME_NATIVE});
    struct frame frame = {.name = name, .file = file, .line = header.first_line, .first_line = header.first_line};
    uint32_t common = python_names_intern(&output->names, reader->pid, frame);
    return header.digest ? duplicate_names_frame(&output->duplicates, output->profile, common, &header) : common;
}

static uint32_t frame_of(struct tree_reader *reader, uint32_t function)
{
    uintptr_t number = map_get(&reader->frames, function);
    if (!number) {
        number = read_function(reader, function) + 1;
        map_put(&reader->frames, function, number);
    }
    return (uint32_t)number - 1;
}

static struct place place_root(const struct tree_reader *reader, uint32_t number)
{
    if (number >= reader->watch->threads.count) return (struct place){0};
    struct calls_thread thread = reader->body->threads[number];
    const char *name = thread.shared ? NULL : reader->watch->threads.items[number].name;
    uint32_t id =
        profile_add_thread(reader->output->profile, reader->process, thread.shared ? 0 : thread.tid, name ? name : "");
    return (struct place){.thread = id, .stack = STACK_EMPTY, .known = true};
}

static struct place place_node(struct tree_reader *reader, uint32_t index, const struct calls_node *node)
{
    if (node->function == CALLS_ROOT) return place_root(reader, node->parent);
    if (node->function == CALLS_UNUSED || node->parent >= index || !reader->places[node->parent].known)
        return (struct place){0};
    struct place place = reader->places[node->parent];
    if (place.suspended) return place;
    if (++place.depth > DEEPEST) return (struct place){0};
    place.suspended = node->function == CALLS_SUSPENDED;
    place.stack = profile_stack(reader->output->profile, place.stack, frame_of(reader, node->function));
    return place;
}

static void add(struct tree_output *output, struct place place, struct profile_entry entry)
{
    if (!place.known || !memcmp(entry.weights, (uint64_t[WEIGHT_COUNT]){0}, sizeof entry.weights)) return;
    if (place.stack == STACK_EMPTY)
        place.stack = profile_stack(output->profile, STACK_EMPTY, markers_frame(&output->markers, MARKER_INTERPRETER));
    entry.thread = place.thread;
    entry.stack = place.stack;
    profile_add_sample(output->profile, TIME_NONE, &entry);
}

/* A chain's node is its outermost call, and that node's parent the call that it waits for. */
static void add_wait(struct tree_reader *reader, uint32_t chain, uint64_t wall)
{
    struct place place = reader->places[chain];
    if (!wall || !place.suspended) return;
    for (uint32_t index = chain, depth = 0; depth <= CALLS_MOST_DEPTH; depth++) {
        struct calls_node node = reader->body->nodes[index];
        if (node.parent >= index || !reader->places[node.parent].suspended) break;
        uint32_t frame = frame_of(reader, depth < CALLS_MOST_DEPTH ? node.function : CALLS_TRUNCATED);
        place.stack = profile_stack(reader->output->profile, place.stack, frame);
        index = node.parent;
    }
    add(reader->output, place, (struct profile_entry){.weights[WEIGHT_WALL] = wall});
}

static uint64_t time_since(const struct tree_reader *reader, uint64_t start)
{
    return start ? calls_excess(reader->end, start) : 0;
}

static void add_node(struct tree_reader *reader, uint32_t index)
{
    struct calls_node node = reader->body->nodes[index];
    struct place place = reader->places[index] = place_node(reader, index, &node);
    if (place.suspended) {
        add_wait(reader, index, node.wall);
        return;
    }
    uint64_t unfinished = time_since(reader, node.started_at);
    calls_add_time(&node, unfinished, unfinished);
    struct profile_entry entry = {.weights = {
                                      [WEIGHT_CALLS] = node.calls,
                                      [WEIGHT_RESUMPTIONS] = node.resumptions,
                                      [WEIGHT_CALL_TIME] = node.call_time,
                                      [WEIGHT_LONGEST_CALL] = node.longest_call,
                                      [WEIGHT_WALL] = node.wall,
                                      [WEIGHT_CPU] = calls_excess(node.wall, node.waited),
                                  }};
    add(reader->output, place, entry);
}

/* The time of a generator, a coroutine or a greenlet's call that had not ended. */
static void add_open_call(struct tree_reader *reader, struct calls_open_call call)
{
    if (!(call.since || call.chain) || call.node >= reader->node_count || call.chain >= reader->node_count) return;
    add_wait(reader, call.chain, time_since(reader, call.waiting_since));
    uint64_t rest = time_since(reader, call.since);
    struct profile_entry entry = {.weights = {[WEIGHT_CALL_TIME] = rest, [WEIGHT_LONGEST_CALL] = call.earlier + rest}};
    add(reader->output, reader->places[call.node], entry);
}

/* Adds the time since a thread's last event, if the agent did not see the thread end. */
static void add_last_stretch(const struct tree_reader *reader, size_t number)
{
    struct calls_thread thread = reader->body->threads[number];
    const struct watched_thread *watched = &reader->watch->threads.items[number];
    if (thread.node >= reader->node_count) return;
    uint64_t cpu = watched->tid == thread.tid ? calls_excess(watched->cpu, thread.cpu + thread.estimated) : 0;
    uint64_t wall = time_since(reader, thread.wall + thread.estimated);
    struct profile_entry entry = {.weights = {[WEIGHT_WALL] = wall, [WEIGHT_CPU] = MIN(cpu, wall)}};
    add(reader->output, reader->places[thread.node], entry);
}

void tree_reader_read(struct tree_output *output, const struct agent_process *agent, uint32_t process,
                      const struct watch *watch, int64_t end)
{
    const struct calls_body *body = agent->body;
    uint32_t claimed = body->node_count, count = MIN(claimed, output->most_nodes);
    AUTO_FREE struct place *places = alloc_zeroed(count, sizeof *places);
    struct tree_reader reader = {output, body, watch, agent->pid, process, count, (uint64_t)end, places, {0}};
    for (uint32_t i = 1; i < count; i++) add_node(&reader, i);
    for (uint32_t i = 1, last = body->open_call_count; i <= last && i < CALLS_MOST_OPEN_CALLS; i++)
        add_open_call(&reader, body->open_calls[i]);
    for (size_t i = 0; i < watch->threads.count; i++) add_last_stretch(&reader, i);
    map_deinit(&reader.frames);
}
