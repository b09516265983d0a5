#include "tools/dump/linux/core_file.h"

#include <gelf.h>
#include <signal.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/linux/elf_abi.h"
#include "platform/linux/regular_file.h"
#include "util/alloc.h"
#include "util/macros.h"

static void take_thread(struct core_file *core, const void *bytes, size_t size)
{
    struct elf_prstatus status;
    if (size != sizeof status) return;
    memcpy(&status, bytes, size);
    /* A debugger stops a process to dump it. */
    if (!core->threads.count && status.pr_cursig != SIGSTOP) core->signal = status.pr_cursig;
    VEC_PUSH(&core->threads, (struct core_thread){status.pr_pid, cpu_saved_state(status.pr_reg)});
}

static void take_process(struct core_file *core, const void *bytes, size_t size)
{
    struct elf_prpsinfo info;
    if (size != sizeof info) return;
    memcpy(&info, bytes, size);
    core->pid = info.pr_pid;
    size_t length = strnlen(info.pr_psargs, MIN(sizeof info.pr_psargs, sizeof core->command - 1));
    while (length && info.pr_psargs[length - 1] == ' ') length--;
    memcpy(core->command, info.pr_psargs, length);
}

/* A count and a page size, then a start, an end and a page number for each mapping, then their paths. */
static void take_files(struct core_file *core, const char *bytes, size_t size)
{
    uint64_t header[2], range[3], reached = 0;
    if (size < sizeof header || core->files.mappings.count) return;
    memcpy(header, bytes, sizeof header);
    if (header[0] > (size - sizeof header) / sizeof range) return;
    const char *path = bytes + sizeof header + header[0] * sizeof range, *end = bytes + size;
    for (uint64_t i = 0; i < header[0] && memchr(path, 0, (size_t)(end - path)); i++, path += strlen(path) + 1) {
        memcpy(range, bytes + sizeof header + i * sizeof range, sizeof range);
        if (range[0] < reached || range[1] <= range[0]) continue;
        reached = range[1];
        maps_append(
            &core->files,
            &(struct mapping){.start = range[0], .end = range[1], .offset = range[2] * header[1], .path = path});
    }
}

static void take_notes(struct core_file *core, Elf *elf, const Elf64_Phdr *segment)
{
    static const char owner[] = "CORE";
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name, body; data && (at = gelf_getnote(data, at, &note, &name, &body));) {
        const char *bytes = data->d_buf;
        if (note.n_namesz != sizeof owner || memcmp(bytes + name, owner, sizeof owner) != 0) continue;
        if (note.n_type == NT_PRSTATUS) take_thread(core, bytes + body, note.n_descsz);
        if (note.n_type == NT_PRPSINFO) take_process(core, bytes + body, note.n_descsz);
        if (note.n_type == NT_FILE) take_files(core, bytes + body, note.n_descsz);
    }
}

static int compare_segments(const void *first, const void *second)
{
    uint64_t a = ((const Elf64_Phdr *)first)->p_vaddr, b = ((const Elf64_Phdr *)second)->p_vaddr;
    return COMPARE(a, b);
}

/* Returns whether the file holds all that its segments say. */
static bool take_segments(struct core_file *core, Elf *elf)
{
    struct stat status;
    size_t count;
    if (fstat(core->fd, &status) != 0 || elf_getphdrnum(elf, &count) != 0) return false;
    uint64_t size = (uint64_t)status.st_size;
    bool has_notes = false;
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr segment;
        if (!gelf_getphdr(elf, (int)i, &segment)) return false;
        if (segment.p_filesz && (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)) return false;
        if (segment.p_type == PT_LOAD) VEC_PUSH(&core->segments, segment);
        if (segment.p_type == PT_NOTE && !EXCHANGE(has_notes, true)) take_notes(core, elf, &segment);
    }
    if (core->segments.count) qsort(core->segments.items, core->segments.count, sizeof(Elf64_Phdr), compare_segments);
    return count > 0;
}

static bool parse(struct core_file *core, Elf *elf, const char *path, struct error *error)
{
    Elf64_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return error_set(error, "%s is not a core file: it has no ELF header; unpack a compressed one first", path);
    if (header.e_type != ET_CORE) return error_set(error, "%s is not a core file, but a program or a library", path);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != cpu_elf_machine)
        return error_set(error, "%s is from a 32-bit process or another kind of CPU", path);
    if (!take_segments(core, elf))
        return error_set(error, "%s is truncated; check `ulimit -c` and the free space where it was written", path);
    return (core->threads.count && core->files.mappings.count) ||
           error_set(error, "%s is damaged: it lists no threads or no mapped files", path);
}

bool core_file_init(struct core_file *core, const char *path, struct error *error)
{
    *core = (struct core_file){.fd = regular_file_open(path, 0)};
    if (core->fd < 0 && access(path, R_OK) != 0) return error_set(error, "cannot read %s: %m", path);
    if (core->fd < 0) return error_set(error, "%s is not a core file: it is empty, or no regular file", path);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(core->fd, ELF_C_READ, NULL);
    bool parsed = parse(core, elf, path, error);
    elf_end(elf);
    return parsed;
}

void core_file_deinit(struct core_file *core)
{
    cleanup_close(&core->fd);
    VEC_FREE(&core->threads);
    VEC_FREE(&core->segments);
    maps_deinit(&core->files);
}

const Elf64_Phdr *core_file_segment(const struct core_file *core, uint64_t address)
{
    size_t count = VEC_COUNT_LEADING(each, &core->segments, each->p_vaddr <= address);
    const Elf64_Phdr *segment = count ? &core->segments.items[count - 1] : NULL;
    return segment && address - segment->p_vaddr < segment->p_memsz ? segment : NULL;
}

size_t core_file_read(const struct core_file *core, uint64_t address, void *buffer, size_t size)
{
    const Elf64_Phdr *segment = core_file_segment(core, address);
    if (!segment || address - segment->p_vaddr >= segment->p_filesz) return 0;
    uint64_t skipped = address - segment->p_vaddr;
    ssize_t got = pread(core->fd, buffer, MIN(size, segment->p_filesz - skipped), (off_t)(segment->p_offset + skipped));
    return got < 0 ? 0 : (size_t)got;
}
