#include "binary/elf/mapped_file.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "platform/linux/regular_file.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/map.h"

static const uint64_t largest_rebuilt_file = UINT64_C(1) << 30;

bool mapped_file_is_on_overlay(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static int keep_if_on_overlay(int fd)
{
    if (fd >= 0 && !mapped_file_is_on_overlay(fd)) cleanup_close(&fd);
    return fd;
}

static bool has_other_mounts(pid_t pid)
{
    AUTO_FREE char *theirs = proc_link(pid, "ns/mnt");
    AUTO_FREE char *ours = proc_link(getpid(), "ns/mnt");
    return theirs && ours && strcmp(theirs, ours) != 0;
}

/* For a chroot, or a process that has ended. For a container the device must match too, not just the path. */
static int open_under_our_root(pid_t pid, const struct mapping *mapping)
{
    AUTO_CLOSE int fd = regular_file_open(mapping->path, mapping->inode);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) return -1;
    return status.st_dev == mapping->device || !has_other_mounts(pid) ? TAKE_FD(fd) : -1;
}

int mapped_file_open(pid_t pid, const struct mapping *mapping, bool *is_under_our_root)
{
    *is_under_our_root = false;
    if (!mapping->inode) return -1;
    AUTO_FREE char *link = alloc_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end);
    AUTO_FREE char *rooted = alloc_printf("/proc/%d/root%s", pid, mapping->path);
    /* Devices are not compared: on overlayfs and btrfs, stat and the maps disagree about them. */
    int fd = regular_file_open(link, mapping->inode);
    if (fd < 0) fd = regular_file_open(rooted, mapping->inode);
    if (fd < 0) *is_under_our_root = (fd = open_under_our_root(pid, mapping)) >= 0;
    if (fd < 0) fd = keep_if_on_overlay(regular_file_open(link, 0));
    return fd >= 0 ? fd : keep_if_on_overlay(regular_file_open_in_root(pid, mapping->path));
}

enum {
    STAMPED_HEAD = 1024 /* has room for the headers and the build id, and ends before the code */
};

static uint32_t stamp_status(const struct stat *status)
{
    int64_t numbers[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    return (uint32_t)map_hash(numbers, sizeof numbers, 0) | 1;
}

static uint32_t stamp_head(const uint8_t head[STAMPED_HEAD])
{
    return memcmp(head, ELFMAG, SELFMAG) == 0 ? (uint32_t)map_hash(head, STAMPED_HEAD, 0) | 1 : 0;
}

/* lld loads the code a page further from the head than it is in the file, where a page can be 64 KiB. */
static uint32_t stamp_loaded_head(pid_t pid, const struct mapping *mapping)
{
    static const uint64_t gaps[] = {0, 4 << 10, 64 << 10};
    uint8_t head[STAMPED_HEAD];
    uint32_t stamp = 0;
    for (size_t i = 0; !stamp && !mapping->writable && i < ARRAY_LENGTH(gaps); i++)
        if (remote_read(pid, mapping->start - mapping->offset - gaps[i], head, sizeof head) == sizeof head)
            stamp = stamp_head(head);
    return stamp;
}

static bool may_be_equal(uint32_t a, uint32_t b)
{
    return !a || !b || a == b;
}

struct mapping_stamp binary_stamp(pid_t pid, const struct mapping *mapping)
{
    bool is_under_our_root;
    AUTO_CLOSE int fd = mapped_file_open(pid, mapping, &is_under_our_root);
    struct stat status;
    return (struct mapping_stamp){fd >= 0 && fstat(fd, &status) == 0 ? stamp_status(&status) : 0,
                                  stamp_loaded_head(pid, mapping)};
}

bool binary_fits_stamp(const struct binary *file, pid_t pid, const struct mapping *mapping)
{
    struct stat status;
    uint8_t head[STAMPED_HEAD];
    struct mapping_stamp found = {0};
    if (fstat(file->fd, &status) == 0 && status.st_ino == mapping->inode)
        found = (struct mapping_stamp){stamp_status(&status),
                                       pread(file->fd, head, sizeof head, 0) == sizeof head ? stamp_head(head) : 0};
    else if (mapping->stamp.head)
        found.head = stamp_loaded_head(pid, mapping);
    return may_be_equal(mapping->stamp.file, found.file) && may_be_equal(mapping->stamp.head, found.head);
}

/* Where the start of the mapping's file lies in the process, or 0. */
static uint64_t find_header(pid_t pid, const struct mapping *mapping)
{
    if (!mapping->inode) return strcmp(mapping->path, "[vdso]") == 0 ? mapping->start : 0;
    CLEANUP(maps_deinit) struct maps maps = {0};
    const struct mapping *current = maps_read(&maps, pid) ? maps_find(&maps, mapping->start) : NULL;
    struct mapping unstamped = *mapping;
    unstamped.stamp = (struct mapping_stamp){0};
    if (!current || !maps_same(current, &unstamped)) return 0;
    /* Several segments of a small file can share its first page, so take the lowest of the adjacent mappings. */
    uint64_t header = 0;
    for (size_t i = (size_t)(current - maps.mappings.items) + 1; i-- > 0;) {
        const struct mapping *below = &maps.mappings.items[i];
        bool starts_file = below->inode == mapping->inode && below->device == mapping->device && !below->offset;
        if (header && !starts_file) break;
        if (starts_file) header = below->start;
    }
    return header;
}

/* Returns how many bytes it copied. */
static uint64_t copy_segment(pid_t pid, uint64_t bias, const Elf64_Phdr *segment, int fd)
{
    uint8_t buffer[64 * 1024];
    uint64_t done = 0;
    while (done < segment->p_filesz) {
        size_t got =
            remote_read(pid, bias + segment->p_vaddr + done, buffer, MIN(sizeof buffer, segment->p_filesz - done));
        if (!got || pwrite(fd, buffer, got, (off_t)(segment->p_offset + done)) != (ssize_t)got) break;
        done += got;
    }
    return done;
}

/* glibc's loader adds the bias to the addresses in a writable dynamic segment. */
static bool restore_dynamic(int fd, const Elf64_Phdr *segment, uint64_t bias)
{
    Elf64_Dyn entries[ELF_MOST_DYNAMIC_ENTRIES];
    ssize_t size = pread(fd, entries, MIN(sizeof entries, segment->p_filesz), (off_t)segment->p_offset);
    if (size < 0) return false;
    for (size_t i = 0; i < (size_t)size / sizeof *entries; i++)
        if (entries[i].d_un.d_ptr >= bias) entries[i].d_un.d_ptr -= bias;
    return pwrite(fd, entries, (size_t)size, (off_t)segment->p_offset) == size;
}

static bool copy_segments(pid_t pid, uint64_t header_address, const Elf64_Phdr *segments, size_t count, int fd)
{
    uint64_t bias = 0, total = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        if (segment->p_offset > largest_rebuilt_file || segment->p_filesz > largest_rebuilt_file - total) return false;
        if (!total) bias = header_address - (segment->p_vaddr - segment->p_offset);
        total += copy_segment(pid, bias, segment, fd);
    }
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_DYNAMIC) return restore_dynamic(fd, segment, bias);
    return total > 0;
}

int mapped_file_rebuild(pid_t pid, const struct mapping *mapping)
{
    uint64_t address = find_header(pid, mapping);
    Elf64_Ehdr header;
    if (!address || remote_read(pid, address, &header, sizeof header) != sizeof header) return -1;
    if (!elf_header_is_ours(&header)) return -1;
    Elf64_Phdr segments[ELF_MOST_SEGMENTS];
    size_t size = header.e_phnum * sizeof *segments;
    if (remote_read(pid, address + header.e_phoff, segments, size) != size) return -1;

    AUTO_CLOSE int fd = memfd_create("rebuilt", MFD_CLOEXEC);
    if (fd < 0 || !copy_segments(pid, address, segments, header.e_phnum, fd)) return -1;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header ? TAKE_FD(fd) : -1;
}
