#include "cpython/layout_table.h"

const struct layout_row layout_rows[] = {
#ifdef __aarch64__
#include "cpython/linux/layouts_aarch64.inc"
#else
#include "cpython/linux/layouts_x86_64.inc"
#endif
};
const size_t layout_row_count = sizeof layout_rows / sizeof *layout_rows;
