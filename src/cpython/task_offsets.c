#include "cpython/task_offsets.h"

enum {
    PAGE = 4096,
    MOST_PAGES = 2048, /* the interpreter's own data takes about 500 */
    LARGEST_STRUCT = 1 << 20
};

static bool holds_word(uint64_t size, uint64_t offset)
{
    return offset && offset % POINTER_SIZE == 0 && offset < size && size <= LARGEST_STRUCT;
}

static bool is_consistent(const struct task_offsets *table)
{
    uint64_t task = table->task.size, tstate = table->tstate.size;
    return holds_word(task, table->task.name) && holds_word(task, table->task.awaited_by) &&
           holds_word(task, table->task.coroutine) && holds_word(task, table->task.link) &&
           holds_word(table->interp.size, table->interp.tasks) && holds_word(tstate, table->tstate.running_loop) &&
           holds_word(tstate, table->tstate.running_task) && holds_word(tstate, table->tstate.tasks);
}

/* The table has no cookie, but it repeats the size of an interpreter, which _Py_DebugOffsets gives too. */
static bool search_pages(struct task_offsets *offsets, struct object_reader reader, uint64_t page, int64_t step)
{
    uint64_t words[PAGE / POINTER_SIZE];
    for (int pages = 0; pages < MOST_PAGES && memory_read(reader.memory, page, words, PAGE); pages++) {
        for (size_t i = 0; i < PAGE / POINTER_SIZE; i++) {
            if (words[i] != (uint64_t)reader.layout->interp_size) continue;
            struct task_offsets table;
            uint64_t address = page + i * POINTER_SIZE - offsetof(struct task_offsets, interp.size);
            if (!memory_read(reader.memory, address, &table, sizeof table) || !is_consistent(&table)) continue;
            *offsets = table;
            return true;
        }
        page += (uint64_t)step;
    }
    return false;
}

bool task_offsets_find(struct task_offsets *offsets, struct object_reader reader, uint64_t function)
{
    /* A function's PyMethodDef lies in the same segment as the table. Most linkers put the table after it. */
    uint64_t page = object_body(reader, function) / PAGE * PAGE;
    return search_pages(offsets, reader, page, PAGE) || search_pages(offsets, reader, page - PAGE, -PAGE);
}
