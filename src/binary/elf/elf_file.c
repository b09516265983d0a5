#include "binary/elf/elf_private.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/elf/mapped_file.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/map.h"

enum {
    PAGE = 4096
};
static const off_t largest_file = INT64_C(64) << 30;

bool elf_header_is_ours(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_machine == cpu_elf_machine &&
           header->e_phnum <= ELF_MOST_SEGMENTS && (!header->e_phnum || header->e_phentsize == sizeof(Elf64_Phdr));
}

static bool read_headers(struct elf_file *file)
{
    if (fstat(file->fd, &file->status) != 0 || file->status.st_size > largest_file) return false;
    if (pread(file->fd, &file->header, sizeof file->header, 0) != sizeof file->header) return false;
    if (!elf_header_is_ours(&file->header)) return false;
    file->segments.count = file->header.e_phnum;
    VEC_RESERVE(&file->segments, file->segments.count + 1);
    size_t size = file->segments.count * sizeof(Elf64_Phdr);
    if (pread(file->fd, file->segments.items, size, (off_t)file->header.e_phoff) != (ssize_t)size) return false;
    uint64_t file_size = (uint64_t)file->status.st_size;
    VEC_EACH (segment, &file->segments)
        segment->p_filesz = segment->p_offset < file_size ? MIN(segment->p_filesz, file_size - segment->p_offset) : 0;
    return true;
}

struct elf_file *elf_file_adopt(int fd, const struct process_root *root, const char *path)
{
    if (fd < 0) return NULL;
    struct elf_file *file = alloc_zeroed(1, sizeof *file);
    *file = (struct elf_file){.fd = fd, .root = *root, .path = alloc_string(path)};
    if (read_headers(file)) return file;
    elf_file_close(file);
    return NULL;
}

const struct process_root *elf_file_root(struct elf_file *file)
{
    process_root_read(&file->root, file->root.pid);
    return &file->root;
}

/* The loaded part of the first page: the headers, and usually the build id. NULL if the loader may write to it. */
static const Elf64_Phdr *head_segment(const struct elf_file *file)
{
    const Elf64_Phdr *first = elf_file_segment(file, PT_LOAD);
    return first && !first->p_offset && !(first->p_flags & PF_W) ? first : NULL;
}

/* These two give 0 if the head cannot be read. */
static uint64_t hash_head_in_file(const struct elf_file *file)
{
    const Elf64_Phdr *head = head_segment(file);
    uint8_t bytes[PAGE];
    size_t size = head ? MIN(head->p_filesz, sizeof bytes) : 0;
    return size && pread(file->fd, bytes, size, 0) == (ssize_t)size ? map_hash(bytes, size, 0) : 0;
}

static uint64_t hash_head_in_process(const struct elf_file *file, pid_t pid, const struct mapping *mapping)
{
    const Elf64_Phdr *head = head_segment(file);
    uint8_t bytes[PAGE];
    uint64_t bias;
    if (!head || !elf_file_bias(file, mapping, &bias)) return 0;
    size_t size = MIN(head->p_filesz, sizeof bytes);
    return remote_read(pid, bias + head->p_vaddr, bytes, size) == size ? map_hash(bytes, size, 0) : 0;
}

bool elf_file_is_mapped(const struct elf_file *file, pid_t pid, const struct mapping *mapping)
{
    return !file->head_hash || file->head_hash == hash_head_in_process(file, pid, mapping);
}

static struct elf_file *rebuild(pid_t pid, const struct mapping *mapping)
{
    struct elf_file *file =
        elf_file_adopt(mapped_file_rebuild(pid, mapping), &(struct process_root){.pid = pid}, mapping->path);
    if (file) file->head_hash = hash_head_in_process(file, pid, mapping);
    return file;
}

struct elf_file *elf_file_open(pid_t pid, const struct mapping *mapping)
{
    bool is_under_our_root;
    int fd = mapped_file_open(pid, mapping, &is_under_our_root);
    bool is_certain = fd >= 0 && !mapped_file_is_on_overlay(fd);
    /* Most files need no look at the process's root. That of one that has ended is known only if it is ours. */
    struct process_root root = is_under_our_root ? process_root_ours(pid) : (struct process_root){.pid = pid};
    struct elf_file *file = elf_file_adopt(fd, &root, mapping->path);
    if (is_certain && file) file->opened_hash = hash_head_in_file(file);
    if (is_certain) return file;
    if (file) {
        file->is_on_overlay = true;
        file->head_hash = hash_head_in_file(file);
        if (file->head_hash && elf_file_is_mapped(file, pid, mapping)) return file;
    }
    struct elf_file *rebuilt = rebuild(pid, mapping);
    /* Once the mapping is gone, only the inode number is left to go by. */
    if (!rebuilt && file && file->status.st_ino == mapping->inode) return file;
    elf_file_close(file);
    return rebuilt;
}

/* A file that has only been touched does not. */
static bool holds_other_build(const struct elf_file *file, uint64_t head_hash)
{
    struct stat now;
    return elf_file_changed(file) &&
           (fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size || hash_head_in_file(file) != head_hash);
}

uint64_t elf_file_revision(const struct elf_file *file)
{
    uint64_t head_hash = file->is_on_overlay ? file->head_hash : file->opened_hash;
    if (!head_hash) return 1;
    struct stat now;
    if (fstat(file->fd, &now) != 0 || holds_other_build(file, head_hash)) return 0;
    return map_hash(&now.st_mtim, sizeof now.st_mtim, 0) | 1;
}

void elf_file_survive_copy_up(struct elf_file *file, pid_t pid, const struct mapping *mapping)
{
    if (!file->is_on_overlay || !holds_other_build(file, file->head_hash)) return;
    /* The segments lie at the same offsets in the rebuilt file, so all that has been read stays valid. */
    AUTO_CLOSE int fd = elf_file_is_mapped(file, pid, mapping) ? mapped_file_rebuild(pid, mapping) : -1;
    if (fd < 0 || ftruncate(fd, file->status.st_size) != 0) {
        cleanup_close(&fd);
        fd = memfd_create("lost", MFD_CLOEXEC);
    }
    file->is_on_overlay = dup3(fd, file->fd, O_CLOEXEC) < 0;
}

void elf_file_close(struct elf_file *file)
{
    while (file) {
        elf_end(file->elf);
        if (file->image) munmap(file->image, (size_t)file->status.st_size);
        close(file->fd);
        free(file->page_is_read);
        free(file->path);
        VEC_FREE(&file->segments);
        free(EXCHANGE(file, file->debug));
    }
}

bool elf_file_changed(const struct elf_file *file)
{
    struct stat now;
    return fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size ||
           now.st_mtim.tv_sec != file->status.st_mtim.tv_sec || now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec;
}

Elf *elf_file_libelf(struct elf_file *file)
{
    if (!file->elf && elf_version(EV_CURRENT) != EV_NONE) file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    return file->elf;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    VEC_EACH (segment, &file->segments)
        if (segment->p_type == type) return segment;
    return NULL;
}

const Elf64_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
    VEC_EACH (segment, &file->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) return segment;
    return NULL;
}

bool elf_file_segment_range(const struct elf_file *file, uint64_t address, struct address_range *range)
{
    const Elf64_Phdr *segment = elf_file_segment_at(file, address);
    if (segment) *range = (struct address_range){segment->p_vaddr, segment->p_vaddr + segment->p_filesz};
    return segment != NULL;
}

bool elf_file_bias(const struct elf_file *file, const struct mapping *mapping, uint64_t *bias)
{
    uint64_t mapped_end = mapping->offset + (mapping->end - mapping->start);
    VEC_EACH (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        if (segment->p_offset >= mapped_end || segment->p_offset + segment->p_filesz <= mapping->offset) continue;
        *bias = mapping->start - mapping->offset - (segment->p_vaddr - segment->p_offset);
        return true;
    }
    return false;
}

/* What lies beyond the head counts as equal. */
static bool head_holds(const struct elf_file *file, const uint8_t *head, size_t size, uint64_t offset, uint64_t length)
{
    uint8_t own[PAGE];
    if (offset >= size) return true;
    length = MIN(MIN(length, sizeof own), size - offset);
    return pread(file->fd, own, length, (off_t)offset) == (ssize_t)length && memcmp(own, head + offset, length) == 0;
}

bool elf_file_is_build(const struct elf_file *file, const uint8_t *head, size_t size)
{
    VEC_EACH (segment, &file->segments)
        if (segment->p_type == PT_NOTE && !head_holds(file, head, size, segment->p_offset, segment->p_filesz))
            return false;
    return head_holds(file, head, size, file->header.e_phoff, file->segments.count * sizeof(Elf64_Phdr));
}

bool elf_file_section(struct elf_file *file, const char *name, struct address_range *range)
{
    Elf *elf = elf_file_libelf(file);
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *found = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (!found || strcmp(found, name) != 0) continue;
        *range = (struct address_range){header->sh_addr, header->sh_addr + header->sh_size};
        return true;
    }
    return false;
}

/* How many of `size` bytes from `address` on the file holds, and at which offset. */
static size_t locate(const struct elf_file *file, uint64_t address, uint64_t size, uint64_t *offset)
{
    const Elf64_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment) return 0;
    *offset = segment->p_offset + (address - segment->p_vaddr);
    return MIN(size, segment->p_filesz - (address - segment->p_vaddr));
}

static bool reserve_image(struct elf_file *file)
{
    size_t size = (size_t)file->status.st_size;
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED) return false;
    madvise(image, size, MADV_NOHUGEPAGE); /* few of its pages are ever read */
    file->image = image;
    file->page_is_read = alloc_zeroed(DIVIDE_UP(size, PAGE), sizeof(bool));
    return true;
}

static bool read_pages(struct elf_file *file, size_t page, size_t end)
{
    while (page < end) {
        size_t missing = 0;
        while (page + missing < end && !file->page_is_read[page + missing]) missing++;
        size_t offset = page * PAGE, size = MIN(missing * PAGE, (size_t)file->status.st_size - offset);
        if (size && pread(file->fd, file->image + offset, size, (off_t)offset) != (ssize_t)size) return false;
        memset(file->page_is_read + page, true, missing);
        page += missing + 1;
    }
    return true;
}

struct cpu_code elf_file_bytes(struct elf_file *file, struct address_range range)
{
    uint64_t offset = 0;
    size_t size = range.start < range.end ? locate(file, range.start, range.end - range.start, &offset) : 0;
    if (!size || !(file->image || reserve_image(file)) ||
        !read_pages(file, offset / PAGE, DIVIDE_UP(offset + size, PAGE)))
        return (struct cpu_code){.address = range.start};
    return (struct cpu_code){file->image + offset, size, range.start};
}

const void *elf_file_array(struct elf_file *file, uint64_t address, uint64_t count, size_t item_size)
{
    uint64_t offset, size;
    if (__builtin_mul_overflow(count, item_size, &size) || !size) return NULL;
    if (locate(file, address, size, &offset) != size || offset % MIN(item_size, sizeof(uint64_t))) return NULL;
    return elf_file_bytes(file, (struct address_range){address, address + size}).bytes;
}

struct cpu_code elf_file_copy(const struct elf_file *file, uint64_t address, uint8_t *buffer, size_t size)
{
    uint64_t offset = 0;
    size = locate(file, address, size, &offset);
    ssize_t got = pread(file->fd, buffer, size, (off_t)offset);
    return (struct cpu_code){buffer, got < 0 ? 0 : (size_t)got, address};
}
