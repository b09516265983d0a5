/* From an address in the kernel to a frame of the profile. */
#pragma once

#include "platform/kernel_symbols.h"
#include "profile/profile.h"

struct kernel_names {
    struct profile *profile;
    struct kernel_symbols symbols; /* read for the first frame */
    struct map frames;
};

void kernel_names_deinit(struct kernel_names *names);
uint32_t kernel_names_frame(struct kernel_names *names, uint64_t address);
