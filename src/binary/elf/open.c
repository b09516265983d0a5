/* Opening the build of a file that a process has mapped, and noticing when another build takes its place. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/elf/debug_info.h"
#include "binary/elf/mapped_file.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/map.h"

/* The loaded part of the first page: the headers, and usually the build id. NULL if the loader may write to it. */
static const Elf64_Phdr *head_segment(const struct binary *file)
{
    const Elf64_Phdr *first = elf_file_segment(file, PT_LOAD);
    return first && !first->p_offset && !(first->p_flags & PF_W) ? first : NULL;
}

/* These two return 0 if the head cannot be read. */
static uint64_t hash_head_in_file(const struct binary *file)
{
    const Elf64_Phdr *head = head_segment(file);
    uint8_t bytes[ELF_PAGE];
    size_t size = head ? MIN(head->p_filesz, sizeof bytes) : 0;
    return size && pread(file->fd, bytes, size, 0) == (ssize_t)size ? map_hash(bytes, size, 0) : 0;
}

static uint64_t hash_head_in_process(const struct binary *file, pid_t pid, const struct mapping *mapping)
{
    const Elf64_Phdr *head = head_segment(file);
    uint8_t bytes[ELF_PAGE];
    uint64_t bias;
    if (!head || !binary_bias(file, mapping, &bias)) return 0;
    size_t size = MIN(head->p_filesz, sizeof bytes);
    return remote_read(pid, bias + head->p_vaddr, bytes, size) == size ? map_hash(bytes, size, 0) : 0;
}

bool binary_is_mapped(const struct binary *file, pid_t pid, const struct mapping *mapping)
{
    return !file->head_hash || file->head_hash == hash_head_in_process(file, pid, mapping);
}

bool binary_is_same(const struct binary *a, const struct binary *b)
{
    return a->head_hash == b->head_hash;
}

static struct binary *rebuild(pid_t pid, const struct mapping *mapping)
{
    struct binary *file =
        elf_file_adopt(mapped_file_rebuild(pid, mapping), &(struct process_root){.pid = pid}, mapping->path);
    if (file) file->head_hash = hash_head_in_process(file, pid, mapping);
    return file;
}

struct binary *binary_open(pid_t pid, const struct mapping *mapping)
{
    bool is_under_our_root;
    int fd = mapped_file_open(pid, mapping, &is_under_our_root);
    bool is_certain = fd >= 0 && !mapped_file_is_on_overlay(fd);
    /* The process's root is read later, if at all. After the process has ended, it is known only if it is ours. */
    struct process_root root = is_under_our_root ? process_root_ours(pid) : (struct process_root){.pid = pid};
    struct binary *file = elf_file_adopt(fd, &root, mapping->path);
    if (is_certain && file) file->opened_hash = hash_head_in_file(file);
    if (is_certain) return file;
    if (file) {
        file->is_on_overlay = true;
        file->head_hash = hash_head_in_file(file);
        if (file->head_hash && binary_is_mapped(file, pid, mapping)) return file;
    }
    struct binary *rebuilt = rebuild(pid, mapping);
    /* Once the mapping is gone, only the inode number is left to go by. */
    if (!rebuilt && file && file->status.st_ino == mapping->inode) return file;
    elf_file_close(file);
    return rebuilt;
}

void binary_close(struct binary *file)
{
    if (!file) return;
    VEC_EACH (frame, &file->frames) free(*frame);
    VEC_FREE(&file->frames);
    dwarf_cfi_end(file->cfi);
    debug_info_destroy(file->debug_info);
    elf_file_close(file);
}

/* A new time of modification alone does not count: the file may only have been touched. */
static bool holds_other_build(const struct binary *file, uint64_t head_hash)
{
    struct stat now;
    return binary_changed(file) &&
           (fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size || hash_head_in_file(file) != head_hash);
}

uint64_t binary_revision(const struct binary *file)
{
    uint64_t head_hash = file->is_on_overlay ? file->head_hash : file->opened_hash;
    if (!head_hash) return 1;
    struct stat now;
    if (fstat(file->fd, &now) != 0 || holds_other_build(file, head_hash)) return 0;
    return map_hash(&now.st_mtim, sizeof now.st_mtim, 0) | 1;
}

/* A write on overlayfs copies the file up. The descriptor then leads to the copy, while mappings keep the original. */
void binary_follow_mapping(struct binary *file, pid_t pid, const struct mapping *mapping)
{
    if (!file->is_on_overlay || !holds_other_build(file, file->head_hash)) return;
    /* The segments lie at the same offsets in the rebuilt file, so all that has been read stays valid. */
    AUTO_CLOSE int fd = binary_is_mapped(file, pid, mapping) ? mapped_file_rebuild(pid, mapping) : -1;
    if (fd < 0 || ftruncate(fd, file->status.st_size) != 0) {
        cleanup_close(&fd);
        fd = memfd_create("lost", MFD_CLOEXEC);
    }
    file->is_on_overlay = dup3(fd, file->fd, O_CLOEXEC) < 0;
}

bool binary_changed(const struct binary *file)
{
    struct stat now;
    return fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size ||
           now.st_mtim.tv_sec != file->status.st_mtim.tv_sec || now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec;
}

/* Compares a range of the file with the same range of `head`. What lies beyond the head counts as equal. */
static bool head_holds(const struct binary *file, const uint8_t *head, size_t size, uint64_t offset, uint64_t length)
{
    uint8_t own[ELF_PAGE];
    if (offset >= size) return true;
    length = MIN(MIN(length, sizeof own), size - offset);
    return pread(file->fd, own, length, (off_t)offset) == (ssize_t)length && memcmp(own, head + offset, length) == 0;
}

bool binary_matches_head(const struct binary *file, const uint8_t *head, size_t size)
{
    VEC_EACH (segment, &file->segments)
        if (segment->p_type == PT_NOTE && !head_holds(file, head, size, segment->p_offset, segment->p_filesz))
            return false;
    return head_holds(file, head, size, file->header.e_phoff, file->segments.count * sizeof(Elf64_Phdr));
}
