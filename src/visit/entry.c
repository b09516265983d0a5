#include "visit/entry.h"

bool entry_begin(struct entry *entry, const struct entry_request *request, struct error *error)
{
    (void)entry, (void)request;
    return error_set(error, "attaching is not possible yet; launch the program");
}

void entry_end(struct entry *entry, bool header_is_ready)
{
    (void)entry, (void)header_is_ready;
}
