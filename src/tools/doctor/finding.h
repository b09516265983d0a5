/* The lines of the doctor's report. Control characters in them are replaced. */
#pragma once

#include <stdio.h>

#include "util/libc.h"

enum finding_kind {
    FINDING_HEADING,
    FINDING_OK,
    FINDING_LIMIT,   /* profiling works, but could be better */
    FINDING_FAILURE, /* it does not work */
    FINDING_DETAIL,  /* of the finding above */
};

void finding_print(FILE *out, enum finding_kind kind, const char *format, ...) PRINTF_FORMAT(3, 4);
