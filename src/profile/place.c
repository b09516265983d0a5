#include "profile/place.h"

#include "util/text.h"

static int32_t line_of(const struct frame *frame, enum label_line line)
{
    if (line == LABEL_NO_LINE) return 0;
    return line == LABEL_FIRST_LINE ? frame->first_line : frame->line;
}

struct place place_of(const struct frame *frame, struct label_style style)
{
    struct place place = {.path = frame->library, .file = text_base_name(frame->library)};
    if (*frame->file) place = (struct place){frame->file, frame->short_file, line_of(frame, style.line)};
    if (style.full_filenames || !*place.file) place.file = place.path;
    return place;
}
