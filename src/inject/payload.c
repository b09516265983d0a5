#include "inject/payload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/map.h"
#include "util/text.h"

/* The loader identifies libraries by path, and descriptors are reused. So each agent gets its own spelling of it. */
static void spell_path(char format[BOOTSTRAP_TEXT_SIZE], const char *soname)
{
    enum {
        BITS = 24
    };
    uint64_t hash = map_hash(soname, strlen(soname), 0);
    char *end = stpcpy(format, "/proc/thread-self/fd/");
    for (int bit = 0; bit < BITS; bit++) end = stpcpy(end, hash >> bit & 1 ? "./" : "/");
    stpcpy(end, "%ld");
}

bool payload_init(struct payload *payload, const char *path, size_t body_size, const struct target_libraries *libraries,
                  struct error *error)
{
    *payload = (struct payload){0};
    size_t size;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *library = proc_read_all(fd, &size);
    if (!library) return error_set(error, "cannot read %s: %m", path);
    const char *soname = text_base_name(path);
    if (target_libraries_has_library(libraries, soname)) size = 0;
    struct bootstrap *bootstrap = alloc_zeroed(1, sizeof *bootstrap + size);
    *bootstrap = (struct bootstrap){
        .handshake = {.release = PYPROF_VERSION, .body_size = body_size},
        .libc = libraries->libc,
        .entry_point = AGENT_ENTRY_POINT,
        .file_failure = "it cannot make a file in memory for the agent: %m",
        .load_failure =
            "it cannot load the agent, which needs /proc and a glibc as new as the one that pyprof was built for: %s",
        .library_size = size,
    };
    snprintf(bootstrap->soname, sizeof bootstrap->soname, "%s", soname);
    spell_path(bootstrap->path_format, bootstrap->soname);
    memcpy(bootstrap->library, library, size);
    *payload = (struct payload){bootstrap, PAYLOAD_CODE_SIZE + sizeof *bootstrap + size};
    return true;
}

void payload_deinit(struct payload *payload)
{
    free(payload->bootstrap);
}

uint64_t payload_write(struct payload *payload, int memory, uint64_t base)
{
    uint64_t shift = base - (uintptr_t)bootstrap_start;
    payload->bootstrap->load = (void *(*)(void *))((uintptr_t)bootstrap_load + shift);
    payload->bootstrap->handshake.mapping = base;
    payload->bootstrap->handshake.mapping_size = payload->size;
    size_t code_size = (uintptr_t)bootstrap_end - (uintptr_t)bootstrap_start,
           data_size = payload->size - PAYLOAD_CODE_SIZE;
    bool written =
        pwrite(memory, bootstrap_start, code_size, (off_t)base) == (ssize_t)code_size &&
        pwrite(memory, payload->bootstrap, data_size, (off_t)(base + PAYLOAD_CODE_SIZE)) == (ssize_t)data_size;
    return written ? (uintptr_t)bootstrap_spawn + shift : 0;
}
