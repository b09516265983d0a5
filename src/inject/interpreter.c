#include "inject/interpreter.h"

#include "util/alloc.h"

static enum runtime_search look_in(struct interpreter *interpreter, pid_t pid, const struct mapping *code,
                                   bool is_program, struct error *error)
{
    struct binary *file = binary_open(pid, code);
    if (!file) return RUNTIME_ABSENT;
    uint64_t bias;
    enum runtime_search search = binary_bias(file, code, &bias)
                                     ? runtime_find_live(&interpreter->runtime, file, bias, is_program, pid, error)
                                     : RUNTIME_ABSENT;
    struct address_range unused;
    if (search == RUNTIME_FOUND && !binary_export(file, "Py_AddPendingCall", &unused)) {
        error_set(error,
                  "its CPython does not export the C API, which the agent needs; `pyprof record` needs no agent");
        search = RUNTIME_REFUSED;
    }
    binary_close(file);
    interpreter->code = code->start;
    return search;
}

enum runtime_search interpreter_find(struct interpreter *interpreter, pid_t pid, uint64_t code, struct error *error)
{
    CLEANUP(maps_deinit) struct maps maps = {0};
    maps_read(&maps, pid);
    bool is_first = true;
    VEC_EACH (mapping, &maps.mappings) {
        if (!mapping->executable || !mapping->inode || (code && (code < mapping->start || code >= mapping->end)))
            continue;
        enum runtime_search search = look_in(interpreter, pid, mapping, EXCHANGE(is_first, false), error);
        if (search != RUNTIME_ABSENT) return search;
    }
    return RUNTIME_ABSENT;
}
