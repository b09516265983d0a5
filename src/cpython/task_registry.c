#include "cpython/task_registry.h"

#include "cpython/dict.h"
#include "cpython/sequence.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MOST_TASKS = 1 << 20,
    MOST_INTERPRETERS = 1024,
    MOST_LOOPS = 1024,
    MOST_STATES = 1 << 16,
    MOST_BASES = 16,
    LARGEST_TASK = 512
};

/* The size of a C task if the object is one, of a subclass too, and else 0. */
static uint64_t c_task_size(struct object_reader reader, uint64_t object)
{
    uint64_t type = memory_word(reader.memory, object, reader.layout->object_type);
    for (int i = 0; type && i < MOST_BASES; i++) {
        if (object_type_named(reader, type, "_asyncio.Task"))
            return memory_word(reader.memory, type, reader.layout->type_basic_size);
        type = memory_word(reader.memory, type, reader.layout->type_base);
    }
    return 0;
}

static bool is_context(struct object_reader reader, uint64_t object)
{
    return object_type_is(reader, object, "_contextvars.Context") || object_type_is(reader, object, "Context");
}

/* Searches from the end, since the first callback has a context too. It finds nothing in an uninitialised task. */
static void learn_struct(struct task_registry *registry, struct object_reader reader, uint64_t task, uint64_t size)
{
    if (size > LARGEST_TASK) return;
    for (uint64_t offset = size - POINTER_SIZE; offset > size / 2 && offset < size; offset -= POINTER_SIZE) {
        if (!is_context(reader, memory_word(reader.memory, task + offset, 0))) continue;
        registry->offsets.task.name = offset - POINTER_SIZE;
        registry->offsets.task.coroutine = registry->offsets.task.name - POINTER_SIZE;
        return;
    }
}

struct task_parts task_registry_parts(struct task_registry *registry, struct object_reader reader, uint64_t task)
{
    uint64_t size = c_task_size(reader, task);
    if (!size)
        return (struct task_parts){dict_get_attribute(reader, task, "_coro"), dict_get_attribute(reader, task, "_name"),
                                   dict_get_attribute(reader, task, "_loop")};
    const struct task_offsets *offsets = &registry->offsets;
    if (!offsets->task.coroutine) learn_struct(registry, reader, task, size);
    if (!offsets->task.coroutine) return (struct task_parts){0};
    return (struct task_parts){memory_word(reader.memory, task + offsets->task.coroutine, 0),
                               memory_word(reader.memory, task + offsets->task.name, 0), object_body(reader, task)};
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Neighbours share pages, so this order is the cheapest to read. A list that changes meanwhile can repeat a task. */
static void sort_unique(address_list *list)
{
    size_t kept = 0;
    if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_addresses);
    VEC_EACH (address, list)
        if (!kept || *address != list->items[kept - 1]) list->items[kept++] = *address;
    list->count = kept;
}

static void append_weak_set(struct object_reader reader, uint64_t weak_set, address_list *tasks)
{
    uint64_t set = dict_get_attribute(reader, weak_set, "data");
    if (!object_type_is(reader, set, "set")) return;
    address_list references = {0};
    struct sequence members = sequence_of_set(reader, set);
    for (uint64_t member; tasks->count + references.count < MOST_TASKS && sequence_next(&members, &member);)
        VEC_PUSH(&references, member);
    sort_unique(&references);
    VEC_EACH (reference, &references) VEC_PUSH(tasks, object_body(reader, *reference));
    VEC_FREE(&references);
}

/* A link points to the next and the previous link. A task that ends meanwhile is unlinked, which ends the walk. */
static bool append_links(struct task_registry *registry, struct object_reader reader, uint64_t head, int64_t direction,
                         address_list *tasks)
{
    uint64_t link = memory_word(reader.memory, head, direction), checkpoint = 0;
    for (size_t steps = 1; link && link != head && link != checkpoint && tasks->count < MOST_TASKS; steps++) {
        uint64_t task = link - registry->offsets.task.link;
        if (!c_task_size(reader, task)) break;
        VEC_PUSH(tasks, task);
        if (!(steps & (steps - 1))) checkpoint = link;
        link = memory_word(reader.memory, link, direction);
    }
    return link == head;
}

static void append_circular_list(struct task_registry *registry, struct object_reader reader, uint64_t head,
                                 address_list *tasks)
{
    if (!append_links(registry, reader, head, 0, tasks)) append_links(registry, reader, head, POINTER_SIZE, tasks);
}

static void append_circular_lists(struct task_registry *registry, struct object_reader reader, uint64_t interp,
                                  address_list *tasks)
{
    const struct layout *layout = reader.layout;
    append_circular_list(registry, reader, interp + registry->offsets.interp.tasks, tasks);
    uint64_t tstate = memory_word(reader.memory, interp, layout->interp_threads);
    for (int i = 0; i < MOST_STATES && memory_word(reader.memory, tstate, layout->tstate_interp) == interp; i++) {
        append_circular_list(registry, reader, tstate + registry->offsets.tstate.tasks, tasks);
        tstate = memory_word(reader.memory, tstate, layout->tstate_next);
    }
}

static void find_offsets(struct task_registry *registry, struct object_reader reader, uint64_t tasks_module)
{
    if (!reader.layout->interp_size || registry->offsets.task.link || registry->lacks_offsets) return;
    uint64_t function = dict_get_attribute(reader, tasks_module, "_c_register_task");
    registry->lacks_offsets = function && !task_offsets_find(&registry->offsets, reader, function);
}

/* Returns the weak set of tasks, or 0 while asyncio is not imported. Looking through the modules is slow, so the set is
 * kept, and so is the dict of current tasks. */
static uint64_t locate_tasks(struct task_registry *registry, struct object_reader reader, uint64_t interp)
{
    uint64_t weak_set = map_get(&registry->weak_sets, interp);
    if (weak_set && object_type_is(reader, weak_set, "WeakSet")) return weak_set;
    uint64_t modules = memory_word(reader.memory, interp, reader.layout->interp_modules);
    uint64_t module = dict_get(reader, modules, "asyncio.tasks");
    if (!module) return 0;
    weak_set = dict_get_attribute(reader, module, "_scheduled_tasks");
    if (!weak_set) weak_set = dict_get_attribute(reader, module, "_all_tasks");
    /* The module's last lines may replace the set with that of the C extension. */
    if (!weak_set || !dict_get(reader, modules, "asyncio.unix_events")) return weak_set;
    map_put(&registry->weak_sets, interp, weak_set);
    find_offsets(registry, reader, module);
    uint64_t current = dict_get_attribute(reader, module, "_current_tasks");
    if (current) map_put(&registry->current_tasks, interp, current);
    return weak_set;
}

void task_registry_list(struct task_registry *registry, const struct runtime *runtime, struct memory *memory,
                        address_list *tasks)
{
    struct object_reader reader = {&runtime->layout, memory};
    tasks->count = 0;
    uint64_t interp = memory_word(memory, runtime->interpreters, 0);
    for (int i = 0; interp && i < MOST_INTERPRETERS; i++) {
        uint64_t weak_set = locate_tasks(registry, reader, interp);
        if (weak_set) append_weak_set(reader, weak_set, tasks);
        if (weak_set && registry->offsets.task.link) append_circular_lists(registry, reader, interp, tasks);
        interp = memory_word(memory, interp, runtime->layout.interp_next);
    }
    if (registry->lacks_offsets) VEC_PUSH(tasks, TASKS_UNLISTED);
    sort_unique(tasks);
}

bool task_registry_is_current(const struct task_registry *registry, struct object_reader reader, uint64_t task)
{
    MAP_EACH (slot, &registry->current_tasks) {
        struct dict_iterator loops = dict_iterate(reader, slot->value);
        loops.count = MIN(loops.count, MOST_LOOPS);
        for (struct dict_item item; dict_next(&loops, &item);)
            if (item.value == task) return true;
    }
    return false;
}

void task_registry_deinit(struct task_registry *registry)
{
    map_deinit(&registry->current_tasks);
    map_deinit(&registry->weak_sets);
}
