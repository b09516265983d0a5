/* From a code object's key and an instruction to a frame of the profile. */
#pragma once

#include "platform/ids.h"
#include "profile/profile.h"
#include "pyprof/records.h"

struct python_names {
    struct profile *profile;
    struct arena copies;
    struct map codes;       /* by key */
    struct map frames;      /* by code and instruction */
    struct map short_files; /* by interned full name */
    size_t large_tables;    /* the bytes that large line tables take */
};

void python_names_deinit(struct python_names *names);

/* Takes a RECORD_CODE. */
void python_names_add(struct python_names *names, const struct record *record);

/* `pid` is the process in whose file system the code's file lies. Returns false if the code is unknown. */
bool python_names_frame(struct python_names *names, process_id pid, const struct snapshot_entry *entry,
                        uint32_t *frame);
/* The same for a frame that has its name, file and lines already. */
uint32_t python_names_intern(struct python_names *names, process_id pid, struct frame frame);
