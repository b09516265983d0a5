#include "binary/elf/elf_file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/linux/elf_abi.h"
#include "util/alloc.h"
#include "util/macros.h"

static const off_t largest_file = INT64_C(64) << 30;

bool elf_header_is_ours(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_machine == cpu_elf_machine &&
           header->e_phnum <= ELF_MOST_SEGMENTS && (!header->e_phnum || header->e_phentsize == sizeof(Elf64_Phdr));
}

static bool read_headers(struct binary *file)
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

struct binary *elf_file_adopt(int fd, const struct process_root *root, const char *path)
{
    if (fd < 0) return NULL;
    struct binary *file = alloc_zeroed(1, sizeof *file);
    *file = (struct binary){.fd = fd, .root = *root, .path = alloc_string(path)};
    if (read_headers(file)) return file;
    elf_file_close(file);
    return NULL;
}

void binary_remember_process(struct binary *file)
{
    process_root_read(&file->root, file->root.pid);
}

void binary_set_root(struct binary *file, const struct process_root *root)
{
    file->root = *root;
}

int binary_open_source(struct binary *file, const char *path)
{
    binary_remember_process(file);
    return *path == '/' ? process_root_open(&file->root, path) : -1;
}

void elf_file_close(struct binary *file)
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

Elf *elf_file_libelf(struct binary *file)
{
    if (!file->elf && elf_version(EV_CURRENT) != EV_NONE) file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    return file->elf;
}

const Elf64_Phdr *elf_file_segment(const struct binary *file, uint32_t type)
{
    VEC_EACH (segment, &file->segments)
        if (segment->p_type == type) return segment;
    return NULL;
}

const Elf64_Phdr *elf_file_segment_at(const struct binary *file, uint64_t address)
{
    VEC_EACH (segment, &file->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) return segment;
    return NULL;
}

uint64_t binary_entry_point(const struct binary *file)
{
    return file->header.e_entry;
}

bool binary_segment(const struct binary *file, size_t index, struct address_range *range, bool *is_code)
{
    VEC_EACH (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || index--) continue;
        *range = (struct address_range){segment->p_vaddr, segment->p_vaddr + segment->p_filesz};
        *is_code = segment->p_flags & PF_X;
        return true;
    }
    return false;
}

bool binary_bias(const struct binary *file, const struct mapping *mapping, uint64_t *bias)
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

bool binary_section(struct binary *file, const char *name, struct address_range *range)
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
static size_t locate(const struct binary *file, uint64_t address, uint64_t size, uint64_t *offset)
{
    const Elf64_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment) return 0;
    *offset = segment->p_offset + (address - segment->p_vaddr);
    return MIN(size, segment->p_filesz - (address - segment->p_vaddr));
}

static bool reserve_image(struct binary *file)
{
    size_t size = (size_t)file->status.st_size;
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED) return false;
    madvise(image, size, MADV_NOHUGEPAGE); /* few of its pages are ever read */
    file->image = image;
    file->page_is_read = alloc_zeroed(DIVIDE_UP(size, ELF_PAGE), sizeof(bool));
    return true;
}

static bool read_pages(struct binary *file, size_t page, size_t end)
{
    while (page < end) {
        size_t missing = 0;
        while (page + missing < end && !file->page_is_read[page + missing]) missing++;
        size_t offset = page * ELF_PAGE, size = MIN(missing * ELF_PAGE, (size_t)file->status.st_size - offset);
        if (size && pread(file->fd, file->image + offset, size, (off_t)offset) != (ssize_t)size) return false;
        memset(file->page_is_read + page, true, missing);
        page += missing + 1;
    }
    return true;
}

struct cpu_code binary_bytes(struct binary *file, struct address_range range)
{
    uint64_t offset = 0;
    size_t size = range.start < range.end ? locate(file, range.start, range.end - range.start, &offset) : 0;
    if (!size || !(file->image || reserve_image(file)) ||
        !read_pages(file, offset / ELF_PAGE, DIVIDE_UP(offset + size, ELF_PAGE)))
        return (struct cpu_code){.address = range.start};
    return (struct cpu_code){file->image + offset, size, range.start};
}

struct cpu_code binary_constants(struct binary *file)
{
    struct address_range range;
    if (!file->constants.size && binary_section(file, ".rodata", &range)) file->constants = binary_bytes(file, range);
    return file->constants;
}

const void *elf_file_array(struct binary *file, uint64_t address, uint64_t count, size_t item_size)
{
    uint64_t offset, size;
    if (__builtin_mul_overflow(count, item_size, &size) || !size) return NULL;
    if (locate(file, address, size, &offset) != size || offset % MIN(item_size, sizeof(uint64_t))) return NULL;
    return binary_bytes(file, (struct address_range){address, address + size}).bytes;
}

struct cpu_code binary_copy(const struct binary *file, uint64_t address, uint8_t *buffer, size_t size)
{
    uint64_t offset = 0;
    size = locate(file, address, size, &offset);
    ssize_t got = pread(file->fd, buffer, size, (off_t)offset);
    return (struct cpu_code){buffer, got < 0 ? 0 : (size_t)got, address};
}
