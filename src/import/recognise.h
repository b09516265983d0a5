/* Telling a file's format from its contents. */
#pragma once

#include "util/bytes.h"

enum input_format {
    FORMAT_RECORDING,
    FORMAT_GZIP,
    FORMAT_UTF16,
    FORMAT_PSTATS,
    FORMAT_PPROF,
    FORMAT_JSON,
    FORMAT_COLLAPSED,
    FORMAT_FOREIGN,
};

struct recognition {
    enum input_format format;
    const char *json;    /* where it starts, in FORMAT_JSON */
    const char *refusal; /* for FORMAT_FOREIGN: what the file is and what to do, to follow its name */
};

/* A zero byte must follow the bytes. If a file's beginning is FORMAT_FOREIGN, so is the whole file. */
struct recognition recognise(const byte_buffer *bytes);
