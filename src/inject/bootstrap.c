#include "inject/bootstrap.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <sys/syscall.h>

#define COPIED __attribute__((section("pyprof_bootstrap")))

COPIED long bootstrap_spawn(struct bootstrap *bootstrap)
{
    int *error_number = bootstrap->libc.errno_location(), saved = *error_number;
    bootstrap->spawn_error = bootstrap->libc.pthread_create(&bootstrap->loader, NULL, bootstrap->load, bootstrap);
    *error_number = saved;
    return SYS_getpid;
}

/* Loads the agent from a memfd, because the process may not see pyprof's files or be allowed to read them. */
COPIED static void *load_from_memory(struct bootstrap *bootstrap)
{
    const struct libc_functions *libc = &bootstrap->libc;
    long fd = libc->syscall(SYS_memfd_create, bootstrap->soname, MFD_CLOEXEC), size = (long)bootstrap->library_size;
    struct link_map *library = NULL;
    if (fd >= 0 && libc->syscall(SYS_write, fd, bootstrap->library, size) == size) {
        char path[BOOTSTRAP_TEXT_SIZE];
        int length = libc->snprintf(path, sizeof path, bootstrap->path_format, fd);
        library = libc->dlopen(path, RTLD_NOW);
        /* Replace the path: debuggers and unwinders would open it later, when the descriptor is another file. */
        if (library)
            libc->snprintf(library->l_name, (size_t)length, bootstrap->soname, 0);
        else
            libc->snprintf(bootstrap->handshake.message, AGENT_MESSAGE_SIZE, bootstrap->load_failure, libc->dlerror());
    } else {
        libc->snprintf(bootstrap->handshake.message, AGENT_MESSAGE_SIZE, bootstrap->file_failure, 0);
    }
    if (fd >= 0) libc->syscall(SYS_close, fd);
    return library;
}

COPIED void *bootstrap_load(void *argument)
{
    struct bootstrap *bootstrap = argument;
    const struct libc_functions *libc = &bootstrap->libc;
    void *library = libc->dlopen(bootstrap->soname, RTLD_NOW | RTLD_NOLOAD);
    if (!library) library = load_from_memory(bootstrap);
    bool (*enter)(struct agent_handshake *) = library ? libc->dlsym(library, bootstrap->entry_point) : NULL;
    if (enter && enter(&bootstrap->handshake)) return NULL;
    libc->pthread_detach(libc->pthread_self());
    bootstrap->handshake.stage = STAGE_FAILED;
    return NULL;
}
