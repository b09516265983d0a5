/* The symbols of Cython, mypyc, Nuitka and f2py. */
#include <string.h>

#include "fuzz.h"
#include "resolve/compiled_symbol.h"

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    static const char *const seeds[] = {
        "__pyx_pw_3geo_6shapes_6Circle_3area",
        "__pyx_fuse_1__pyx_f_3geo_scale",
        "__pyx_gb_3geo_2generator1",
        "__pyx_getprop_3geo_6Circle_radius",
        "impl_pkg$mod$$$function__2_run$$$function__1_inner",
        "pkg$mod$$$function__1_f$$$genobj__1_f_context",
        "module_code_pkg$$45$mod",
        "CPyDef_nodes___Node___accept",
        "f2py_rout_solver_kernels_step",
    };
    if (number < ARRAY_LENGTH(seeds)) bytes_put(seed, seeds[number], strlen(seeds[number]));
    return number < ARRAY_LENGTH(seeds);
}

static bool holds_most(void *context, const char *string)
{
    (void)context;
    return strlen(string) % 5;
}

void fuzz_run(const uint8_t *data, size_t size)
{
    AUTO_FREE char *symbol = alloc_check(strndup(size ? (const char *)data : "", size));
    struct compiled_symbol decoded = compiled_symbol_decode(symbol, (struct compiled_binary){holds_most, NULL});
    FUZZ_CHECK(decoded.name || (decoded.kind != COMPILED_FUNCTION && decoded.kind != COMPILED_NUITKA));
    compiled_symbol_deinit(&decoded);
}
