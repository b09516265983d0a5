#include "export/formats.h"
#include "profile/recording/writer.h"
#include "util/alloc.h"

void pyprof_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    AUTO_FREE char *title = export_title(options);
    struct profile titled = *profile;
    titled.title = title;
    recording_write(out, &titled);
}
