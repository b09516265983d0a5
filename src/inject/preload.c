#include "inject/preload.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "platform/launch.h"
#include "util/alloc.h"

#define SAMPLE_INSTEAD "; `pyprof record` needs no agent"

static bool gains_privilege(const char *path, const struct stat *file)
{
    return (file->st_mode & S_ISUID && file->st_uid != getuid()) ||
           (file->st_mode & S_ISGID && file->st_gid != getgid()) ||
           (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Returns the path of the program's dynamic loader, or NULL for a static program. */
static const char *loader_of(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP) continue;
        const Elf_Data *name = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        return name && name->d_size && memchr(name->d_buf, 0, name->d_size) ? name->d_buf : "";
    }
    return NULL;
}

/* A static program is refused only if it contains CPython: launchers such as uv pass the environment on. */
static bool holds_interpreter(Elf *elf)
{
    static const char mark[] = "Fatal Python error";
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && memmem(bytes, size, mark, sizeof mark - 1);
}

static bool check_executable(Elf *elf, const char *name, struct error *error)
{
    const char *loader = loader_of(elf);
    if (!loader && holds_interpreter(elf))
        return error_set(error, "%s is linked statically, so it cannot load the agent" SAMPLE_INSTEAD, name);
    if (loader && strstr(loader, "ld-musl"))
        return error_set(error, "%s is built for musl, and the agent needs glibc" SAMPLE_INSTEAD, name);
    return !loader || gelf_getclass(elf) == ELFCLASS64 ||
           error_set(error, "%s is a 32-bit program, and pyprof reads only 64-bit CPython; use a 64-bit build", name);
}

/* Accepts a program that cannot be found or run, because launching it reports that error. */
static bool check_program(const char *name, struct error *error)
{
    AUTO_FREE char *path = launch_find_program(name);
    struct stat file;
    if (!path || stat(path, &file) != 0) return true;
    if (gains_privilege(path, &file))
        return error_set(error,
                         "%s gains privileges when it runs, so the loader would ignore the agent; run pyprof as the "
                         "user that it becomes, or attach with -p",
                         name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool usable = elf_kind(elf) != ELF_K_ELF || check_executable(elf, name, error);
    elf_end(elf);
    return usable;
}

bool preload_init(struct preload *preload, const char *library, const char *program,
                  struct agent_socket_key agent_socket, bool follows_children, struct error *error)
{
    *preload = (struct preload){0};
    if (strpbrk(library, " :"))
        return error_set(
            error, "the loader cannot preload %s, for the space or colon in its path; move pyprof, or attach with -p",
            library);
    if (!check_program(program, error)) return false;
    const char *others = getenv("LD_PRELOAD"); /* some of them must come first */
    preload->variables[0] =
        others && *others ? alloc_printf("LD_PRELOAD=%s:%s", others, library) : alloc_printf("LD_PRELOAD=%s", library);
    preload->variables[1] = alloc_printf(AGENT_VARIABLE "=" AGENT_VARIABLE_FORMAT "%s", agent_socket.name,
                                         agent_socket.secret, follows_children, library);
    return true;
}

void preload_deinit(struct preload *preload)
{
    for (size_t i = 0; i < ARRAY_LENGTH(preload->variables); i++) free(preload->variables[i]);
}
