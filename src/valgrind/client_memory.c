#include "valgrind/client_memory.h"

#include <string.h>

#include "valgrind/core.h"

enum {
    LOG2_PAGE = 12, /* or a part of one */
    REMEMBERED_PAGES = 512
};

uint64_t client_memory_epoch = 1;

static struct {
    uint64_t page, epoch;
} readable[REMEMBERED_PAGES];

bool client_memory_is_readable(uint64_t address, size_t size)
{
    uint64_t page = address >> LOG2_PAGE;
    __typeof__(*readable) *known = &readable[page % REMEMBERED_PAGES];
    if (known->page == page && known->epoch == client_memory_epoch && (address + size - 1) >> LOG2_PAGE == page)
        return true;
    if (!size) return true;
    if (address + size < address || !VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ)) return false;
    known->page = page;
    known->epoch = client_memory_epoch;
    return true;
}

void client_memory_invalidate(void)
{
    client_memory_epoch++;
}

static bool read_client(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    (void)memory;
    if (!client_memory_is_readable(address, size)) return false;
    /* The core's memcpy is slow for the sizes of fields. */
    switch (size) {
    case sizeof(uint64_t): memcpy(buffer, (const void *)address, sizeof(uint64_t)); break;
    case sizeof(uint32_t): memcpy(buffer, (const void *)address, sizeof(uint32_t)); break;
    case sizeof(uint8_t): memcpy(buffer, (const void *)address, sizeof(uint8_t)); break;
    default: memcpy(buffer, (const void *)address, size);
    }
    return true;
}

struct memory client_memory = {read_client};
