#include "platform/process.h"
#include "cpython/layout.h"
#include "platform/access.h"
#include "platform/clock.h"
#include "tools/doctor/doctor.h"
#include "tools/doctor/finding.h"
#include "util/alloc.h"
#include "util/command_line.h"

/* Nobody reads the records, and those that do not fit are dropped. */
enum {
    STREAM_CAPACITY = 1 << 16
};

static void print_runtimes(FILE *out, const struct target *target)
{
    VEC_EACH (runtime, &target->runtimes) {
        const struct layout *layout = &runtime->runtime.layout;
        char version[LAYOUT_NAME_SIZE];
        layout_name((uint32_t)layout->version, layout->free_threaded, version);
        finding_print(out, FINDING_OK, "CPython %s%s in %s", version, layout->free_threaded ? " (free-threaded)" : "",
                      maps_find(&target->maps, runtime->code.start)->path);
    }
}

static void examine_interpreter(FILE *out, const struct target *target)
{
    print_runtimes(out, target);
    if (target->refused) finding_print(out, FINDING_FAILURE, "%s", target->refusal.message);
    struct error error;
    if (target->runtimes.count && !access_check_untraced(target->pid, &error))
        finding_print(out, FINDING_LIMIT, "%s", error.message);
    if (target->runtimes.count) system_examine_threads(out, target);
}

static void print_heading(FILE *out, const char *role, process_id pid, bool with_arguments)
{
    AUTO_FREE char *packed = process_command_line(pid);
    AUTO_FREE char *command = command_line_text(packed, with_arguments);
    finding_print(out, FINDING_HEADING, "%s %d%s%.200s", role, pid, *command ? ": " : "", command);
}

static void print_descendant_count(FILE *out, const struct target *root, size_t pythons)
{
    if (root->runtimes.count)
        finding_print(out, FINDING_OK, "descendants that run CPython, which record and top sample too: %zu", pythons);
    else if (root->refused)
        finding_print(out, FINDING_LIMIT, "descendants that run CPython: %zu; name one with --pid", pythons);
    else
        finding_print(out, FINDING_OK, "no interpreter itself, so pyprof follows its descendants that run CPython: %zu",
                      pythons);
}

static bool examine_process_tree(FILE *out, const struct process_tree *tree, const struct target *root,
                                 bool with_arguments, struct error *error)
{
    size_t pythons = 0, refused = 0;
    VEC_EACH (target, &tree->targets) {
        pythons += *target != root && (*target)->runtimes.count;
        refused += (*target)->refused;
    }
    if (!root->runtimes.count && !pythons && !refused) return access_explain_no_python(root->pid, error);

    examine_interpreter(out, root);
    if (pythons) print_descendant_count(out, root, pythons);
    VEC_EACH (target, &tree->targets) {
        if (*target == root || (!(*target)->runtimes.count && !(*target)->refused)) continue;
        print_heading(out, "Descendant", (*target)->pid, with_arguments);
        examine_interpreter(out, *target);
    }
    if (root->runtimes.count || pythons) system_examine_libraries(out, tree);
    return root->runtimes.count || (pythons && !root->refused);
}

/* Leaves `error` alone if it has printed the reason. */
static bool examine_readable(FILE *out, process_id pid, bool with_arguments, struct error *error)
{
    struct process_tree tree = {.stream = stream_create(STREAM_CAPACITY), .subprocesses = true};
    process_tree_add(&tree, pid, 0, false);
    process_tree_update(&tree, clock_now(), false);
    const struct target *root = process_tree_find(&tree, pid);
    bool works = root ? examine_process_tree(out, &tree, root, with_arguments, error)
                      : error_set(error, "process %d has ended", pid);
    process_tree_deinit(&tree);
    stream_destroy(tree.stream);
    return works;
}

bool doctor_examine_process(FILE *out, process_id pid, bool with_arguments)
{
    struct error error = {""};
    bool readable = access_check(&pid, &error);
    print_heading(out, "Process", pid, with_arguments);
    if (readable) system_examine_reading(out, pid);
    bool works = readable && examine_readable(out, pid, with_arguments, &error);
    if (*error.message) finding_print(out, FINDING_FAILURE, "%s", error.message);
    return works;
}
