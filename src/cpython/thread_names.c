#include "cpython/thread_names.h"

#include "cpython/dict.h"

uint64_t thread_names_registry(struct object_reader reader, uint64_t interp)
{
    uint64_t module = dict_get(reader, memory_word(reader.memory, interp, reader.layout->interp_modules), "threading");
    return module ? dict_get_attribute(reader, module, "_active") : 0;
}

bool thread_names_append(struct object_reader reader, uint64_t registry, uint64_t pthread, byte_buffer *name)
{
    struct dict_iterator threads = dict_iterate(reader, registry);
    for (struct dict_item item; dict_next(&threads, &item);) {
        if (item.hash != pthread) continue; /* an integer of this size is its own hash */
        uint64_t string = dict_get_attribute(reader, item.value, "_name");
        if (!string) string = dict_get_attribute(reader, item.value, "_Thread__name");
        return object_append_name(reader, string, OBJECT_LONGEST_NAME, name);
    }
    return false;
}
