#include "cli/native_flags.h"

enum {
    KEY_NO_NATIVE = NATIVE_KEYS,
    KEY_NATIVE_ALL,
};

const struct flag native_flags[] = {
    {'n', "native", NULL, "show native frames, less the interpreter's plumbing (the default)"},
    {KEY_NO_NATIVE, "no-native", NULL, "show no native frames"},
    {KEY_NATIVE_ALL, "native-all", NULL, "show all native frames"},
    {0},
};

void native_flags_apply(enum native_mode *mode, int key)
{
    if (key == KEY_NO_NATIVE)
        *mode = NATIVE_NONE;
    else if (key == KEY_NATIVE_ALL)
        *mode = NATIVE_ALL;
    else if (*mode != NATIVE_ALL)
        *mode = NATIVE_DEFAULT;
}
