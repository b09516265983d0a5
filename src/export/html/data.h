/* The parts of the JSON object that the page reads in page/profile.js. Each function adds its members, if any. */
#pragma once

#include "export/formats.h"
#include "export/html/lanes.h"
#include "profile/functions.h"

struct page_data {
    struct json json;
    const struct profile *profile;
    const struct export_options *options;
    struct function_table functions;
    struct lanes lanes;
    uint32_t *stack_numbers; /* by a stack's id, its number in the page; data_write_stacks() fills them in */
};

void data_write_about(struct page_data *data);
/* The functions, the frames, and the files with their source. */
void data_write_code(struct page_data *data);
/* The stacks and their weights in each lane. */
void data_write_stacks(struct page_data *data);
void data_write_timeline(struct page_data *data);
void data_write_ranks(struct page_data *data);
void data_write_memory(struct page_data *data);
