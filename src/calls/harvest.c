#include "calls/harvest.h"

#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

enum {
    DEEPEST = CALLS_MOST_DEPTH + 3 /* with [truncated], a caller and a callee */
};

/* Where a node lies in the profile. */
struct place {
    uint32_t thread, stack;
    uint16_t depth;
    bool known;
};

struct harvest {
    struct gatherer *gatherer;
    const struct calls_body *body;
    const struct watch *watch;
    pid_t pid;
    uint32_t process;
    uint32_t node_count;
    struct place *places;
    struct map frames; /* by function: one more than the frame */
};

static uint32_t read_function(const struct harvest *harvest, uint32_t function)
{
    struct gatherer *gatherer = harvest->gatherer;
    struct calls_function header;
    if (function == CALLS_TRUNCATED) return markers_frame(&gatherer->markers, MARKER_TRUNCATED);
    if (function > CALLS_NAMES_SIZE - sizeof header) return markers_frame(&gatherer->markers, MARKER_UNREADABLE);
    memcpy(&header, harvest->body->names + function, sizeof header);
    if ((size_t)header.name_size + header.file_size > CALLS_NAMES_SIZE - sizeof header - function)
        return markers_frame(&gatherer->markers, MARKER_UNREADABLE);

    const char *text = (const char *)harvest->body->names + function + sizeof header;
    AUTO_FREE char *name = alloc_check(strndup(text, header.name_size));
    AUTO_FREE char *file = alloc_check(strndup(text + header.name_size, header.file_size));
    if (header.first_line < 0)
        return profile_frame(gatherer->profile, &(struct frame){.name = name, .kind = FRAME_NATIVE});
    struct frame frame = {.name = name, .file = file, .line = header.first_line, .first_line = header.first_line};
    return python_names_intern(&gatherer->names, harvest->pid, frame);
}

static uint32_t frame_of(struct harvest *harvest, uint32_t function)
{
    uintptr_t number = map_get(&harvest->frames, function);
    if (!number) {
        number = read_function(harvest, function) + 1;
        map_put(&harvest->frames, function, number);
    }
    return (uint32_t)number - 1;
}

static struct place place_root(const struct harvest *harvest, uint32_t number)
{
    if (number >= harvest->watch->threads.count) return (struct place){0};
    struct calls_thread thread = harvest->body->threads[number];
    const char *name = thread.shared ? NULL : harvest->watch->threads.items[number].name;
    uint32_t id = profile_add_thread(harvest->gatherer->profile, harvest->process, thread.shared ? 0 : thread.tid,
                                     name ? name : "");
    return (struct place){.thread = id, .stack = STACK_EMPTY, .known = true};
}

static struct place place_node(struct harvest *harvest, uint32_t index, const struct calls_node *node)
{
    if (node->function == CALLS_ROOT) return place_root(harvest, node->parent);
    if (node->function == CALLS_UNUSED || node->parent >= index || !harvest->places[node->parent].known)
        return (struct place){0};
    struct place place = harvest->places[node->parent];
    if (++place.depth > DEEPEST) return (struct place){0};
    place.stack = profile_stack(harvest->gatherer->profile, place.stack, frame_of(harvest, node->function));
    return place;
}

static void add(struct gatherer *gatherer, struct place place, uint64_t calls, uint64_t wall, uint64_t cpu)
{
    if (!place.known || (!calls && !wall)) return;
    if (place.stack == STACK_EMPTY)
        place.stack =
            profile_stack(gatherer->profile, STACK_EMPTY, markers_frame(&gatherer->markers, MARKER_INTERPRETER));
    struct profile_entry entry = {
        place.thread, place.stack, {[WEIGHT_CALLS] = calls, [WEIGHT_WALL] = wall, [WEIGHT_CPU] = MIN(cpu, wall)}};
    profile_add_sample(gatherer->profile, TIME_NONE, &entry);
}

/* The time since the last call or return of a thread that the agent did not see to its end. */
static void add_last_stretch(const struct harvest *harvest, size_t number, int64_t end)
{
    struct calls_thread thread = harvest->body->threads[number];
    const struct watched_thread *watched = &harvest->watch->threads.items[number];
    if (thread.node >= harvest->node_count) return;
    uint64_t cpu = watched->tid == thread.tid ? calls_excess(watched->cpu, thread.cpu + thread.estimated) : 0;
    add(harvest->gatherer, harvest->places[thread.node], 0, calls_excess((uint64_t)end, thread.wall + thread.estimated),
        cpu);
}

void harvest_trees(struct gatherer *gatherer, const struct guest *guest, uint32_t process, const struct watch *watch,
                   int64_t end)
{
    const struct calls_body *body = guest->body;
    uint32_t claimed = body->node_count, count = MIN(claimed, gatherer->settings.most_stacks + CALLS_SPARE_NODES);
    AUTO_FREE struct place *places = alloc_zeroed(count, sizeof *places);
    struct harvest harvest = {gatherer, body, watch, guest->pid, process, count, places, {0}};
    for (uint32_t i = 1; i < count; i++) {
        struct calls_node node = body->nodes[i];
        places[i] = place_node(&harvest, i, &node);
        add(gatherer, places[i], node.calls, node.wall, calls_excess(node.wall, node.waited));
    }
    for (size_t i = 0; i < watch->threads.count; i++) add_last_stretch(&harvest, i, end);
    map_deinit(&harvest.frames);
}
