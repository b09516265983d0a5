#include "resolve/kernel_names.h"

void kernel_names_deinit(struct kernel_names *names)
{
    kernel_symbols_deinit(&names->symbols);
    map_deinit(&names->frames);
}

uint32_t kernel_names_frame(struct kernel_names *names, uint64_t address)
{
    uintptr_t number = map_get(&names->frames, address);
    if (number) return (uint32_t)number - 1;
    if (!names->frames.count) kernel_symbols_read(&names->symbols);
    const char *name = kernel_symbols_find(&names->symbols, address);
    uint32_t frame = profile_frame(
        names->profile,
        &(struct frame){.name = name ? name : "[kernel]", .library = name ? "kernel" : NULL, .kind = FRAME_KERNEL});
    map_put(&names->frames, address, frame + 1);
    return frame;
}
