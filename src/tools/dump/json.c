#include <cJSON.h>
#include <inttypes.h>

#include "profile/label.h"
#include "tools/dump/dump.h"
#include "util/alloc.h"

/* From this release on, the interpreter puts a shim frame below each frame that is called from C. */
enum {
    FIRST_WITH_SHIMS = 0x030c0000
};

struct writer {
    const struct dump *dump;
    const struct dump_process *process;
    struct label_style style;
};

static cJSON *append_object(cJSON *array)
{
    cJSON *object = alloc_check(cJSON_CreateObject());
    cJSON_AddItemToArray(array, object);
    return object;
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    alloc_check(text ? cJSON_AddStringToObject(object, key, text) : cJSON_AddNullToObject(object, key));
}

/* cJSON's own numbers are doubles, which cannot hold every address. */
static void add_integer(cJSON *object, const char *key, uint64_t number)
{
    AUTO_FREE char *digits = alloc_printf("%" PRIu64, number);
    alloc_check(cJSON_AddRawToObject(object, key, digits));
}

static void add_flag(cJSON *object, const char *key, bool flag)
{
    alloc_check(cJSON_AddBoolToObject(object, key, flag));
}

static void add_locals(cJSON *object, const struct dump_frame *frame)
{
    cJSON *locals = alloc_check((frame->has_locals ? cJSON_AddArrayToObject : cJSON_AddNullToObject)(object, "locals"));
    VEC_EACH (local, &frame->locals) {
        cJSON *item = append_object(locals);
        add_text(item, "name", local->name);
        add_integer(item, "addr", local->address);
        add_flag(item, "arg", local->is_argument);
        add_text(item, "repr", local->repr);
    }
}

static void add_frames(const struct writer *writer, cJSON *object, const dump_stack *stack)
{
    cJSON *frames = alloc_check(cJSON_AddArrayToObject(object, "frames"));
    bool shims = writer->process->version >= FIRST_WITH_SHIMS;
    VEC_EACH (frame, stack) {
        const struct frame *named = &writer->dump->profile.frames.items[frame->id];
        struct place place = place_of(named, writer->style);
        cJSON *item = append_object(frames);
        add_text(item, "name", named->name);
        add_text(item, "filename", place.path);
        add_text(item, "module", named->kind == FRAME_PYTHON ? NULL : named->library);
        add_text(item, "short_filename", place.file);
        alloc_check(cJSON_AddNumberToObject(item, "line", place.line));
        add_locals(item, frame);
        add_flag(item, "is_entry", frame->called_from_c && !shims);
        add_flag(item, "is_shim_entry", frame->called_from_c && shims);
    }
}

static void add_thread(const struct writer *writer, cJSON *object, const struct dump_thread *thread)
{
    add_integer(object, "pid", (uint64_t)writer->process->pid);
    add_integer(object, "thread_id", thread->pthread);
    add_text(object, "thread_name", *thread->name ? thread->name : NULL);
    add_integer(object, "os_thread_id", (uint64_t)thread->tid);
    add_flag(object, "active", thread->active);
    add_flag(object, "owns_gil", thread->owns_gil);
    add_frames(writer, object, &thread->stack);
    add_text(object, "process_info", NULL);
    add_text(object, "wait", thread->wait);
    cJSON *tasks = alloc_check(cJSON_AddArrayToObject(object, "tasks"));
    VEC_EACH (task, &thread->tasks) {
        cJSON *item = append_object(tasks);
        add_text(item, "name", task->name);
        add_frames(writer, item, &task->stack);
    }
}

void dump_print_json(const struct dump *dump, struct label_style style, FILE *out)
{
    cJSON *threads = alloc_check(cJSON_CreateArray());
    VEC_EACH (process, &dump->processes)
        for (size_t i = process->threads.count; i--;)
            add_thread(&(struct writer){dump, process, style}, append_object(threads), &process->threads.items[i]);
    AUTO_FREE char *text = alloc_check(cJSON_Print(threads));
    fprintf(out, "%s\n", text);
    cJSON_Delete(threads);
}
