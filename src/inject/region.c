/*
 * A robust pthread mutex would keep its list pointers in the shared memory, where the target could overwrite them. So
 * this file keeps the robust list itself, with each link in a private page just before its region.
 */
#include "inject/region.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PREFIX_SIZE = AGENT_BODY_OFFSET
};

static struct robust_list *link_of(struct agent_header *region)
{
    return (struct robust_list *)((char *)region - PREFIX_SIZE);
}

void region_futexes_init(struct robust_list_head *futexes)
{
    *futexes = (struct robust_list_head){
        .list.next = &futexes->list,
        .futex_offset = PREFIX_SIZE + offsetof(struct agent_header, liveness),
    };
    syscall(SYS_set_robust_list, futexes, sizeof *futexes);
}

void region_futexes_deinit(struct robust_list_head *futexes)
{
    syscall(SYS_set_robust_list, NULL, sizeof *futexes);
}

static bool is_sealed_at_size(int fd, size_t size)
{
    struct stat file;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &file) == 0 && (size_t)file.st_size == size;
}

struct agent_header *region_map(int fd, size_t body_size, struct robust_list_head *futexes)
{
    size_t size = AGENT_BODY_OFFSET + body_size;
    if (!is_sealed_at_size(fd, size)) return NULL;
    char *prefix =
        mmap(NULL, PREFIX_SIZE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (prefix == MAP_FAILED) return NULL;
    struct agent_header *region =
        mmap(prefix + PREFIX_SIZE, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    if (region == MAP_FAILED) {
        munmap(prefix, PREFIX_SIZE + size);
        return NULL;
    }
    link_of(region)->next = futexes->list.next;
    futexes->list.next = link_of(region);
    region->liveness = (uint32_t)gettid();
    return region;
}

void region_detach(struct agent_header *region, struct robust_list_head *futexes)
{
    futexes->list_op_pending = link_of(region); /* so that the kernel wakes the agent if we die here */
    region->liveness = 0;
    syscall(SYS_futex, &region->liveness, FUTEX_WAKE, INT_MAX);
    futexes->list_op_pending = NULL;
    struct robust_list *head = &futexes->list, *before = head;
    while (before->next != head && before->next != link_of(region)) before = before->next;
    if (before->next != head) before->next = link_of(region)->next;
}

void region_unmap(struct agent_header *region, size_t body_size)
{
    munmap(link_of(region), PREFIX_SIZE + AGENT_BODY_OFFSET + body_size);
}
