#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "resolve/compiled_symbol.h"
#include "util/alloc.h"

#define AUTO_SYMBOL CLEANUP(compiled_symbol_deinit) struct compiled_symbol

struct example {
    const char *symbol;
    const char *strings; /* of the binary, each followed by a space */
    const char *name;    /* NULL if the symbol is to stay */
};

static bool holds(void *strings, const char *string)
{
    AUTO_FREE char *ended = alloc_printf("%s ", string);
    return strstr(strings, ended) != NULL;
}

static struct compiled_symbol decode(const char *symbol, const char *strings)
{
    return compiled_symbol_decode(symbol, (struct compiled_binary){holds, (void *)strings});
}

static void check(const struct example *examples, size_t count, enum compiled_kind kind)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        AUTO_SYMBOL decoded = decode(example->symbol, example->strings);
        assert_string_equal(decoded.name ? decoded.name : example->symbol,
                            example->name ? example->name : example->symbol);
        assert_int_equal(decoded.kind, example->name ? kind : COMPILED_NOT);
    }
}

static void cython_names(void **state)
{
    (void)state;
    const struct example examples[] = {
        {"__pyx_pw_5numpy_6random_10_generator_9Generator_17beta", "", "numpy.random._generator.Generator.beta"},
        {"__pyx_pf_3geo_6shapes_plain", "", "geo.shapes.plain"},
        {"__pyx_pf_3geo_6Circle_6radius___get__", "", "geo.Circle.radius.__get__"},
        {"__pyx_pw_3geo_10call_back", "", "geo.call_back"},
        {"__pyx_pw_3geo_3get_item", "get_item ", "geo.get_item"},
        {"__pyx_f_3geo_6Circle__measure", "", "geo.Circle._measure"},
        {"__pyx_fuse_0_1__pyx_f_3geo_scale", "", "geo.scale"},
        {"__pyx_pw_3geo_13__pyx_fuse_1scale", "", "geo.scale"},
        {"__pyx_pw_3geo_15__pyx_fuse_1__pyx_f_3geo_scale", "", "geo.scale"},
        {"__pyx_pf_3geo_2total._omp_fn.0", "", "geo.total._omp_fn.0"},
        {"__pyx_pymod_exec_geo", "", "geo.<module>"},
        {"__pyx_pw___pyx_array_3__getbuffer__", "", NULL},
        {"__pyx_f_3geo_99short", "", NULL},
        {"__pyx_pw_3geo_", "", NULL},
    };
    check(examples, ARRAY_LENGTH(examples), COMPILED_FUNCTION);
}

static void a_counter_is_told_from_a_length_or_the_symbol_stays(void **state)
{
    (void)state;
    const struct example examples[] = {
        {"__pyx_pf_3geo_4calc_mean", "calc_mean geo.calc_mean ", "geo.calc_mean"},
        {"__pyx_pf_3geo_4calc_mean", "mean ", "geo.calc.mean"},
        {"__pyx_pf_3geo_4calc_mean", "calc_mean geo.calc.mean ", "geo.calc.mean"},
        {"__pyx_pf_3geo_4calc_mean", "calc_mean ", NULL},
        {"__pyx_pf_3geo_4calc_mean", "geo.calc_mean geo.calc.mean ", NULL},
        {"__pyx_pw_3geo_5solve_2d", "geo.solve_2d ", "geo.solve_2d"},
    };
    check(examples, ARRAY_LENGTH(examples), COMPILED_FUNCTION);
}

static void mypyc_names(void **state)
{
    (void)state;
    const struct example examples[] = {
        {"CPyDef_checker___Checker___visit", "", "checker.Checker.visit"},
        {"CPyPy_nodes___Node_____init__", "__init__ ", "nodes.Node.__init__"},
        {"CPyDef_nodes___Node____visit", "visit ", NULL},
        {"CPyDef_nodes___odd___3_name", "", NULL},
        {"CPyDef_cd_____mypyc_lambda__0_rank_obj", "", NULL},
        {"CPyCppyy::Call", "", NULL},
    };
    check(examples, ARRAY_LENGTH(examples), COMPILED_FUNCTION);
}

static void nuitka_names(void **state)
{
    (void)state;
    const struct example examples[] = {
        {"impl___main__$$$function__1_fib", "", "fib"},
        {"impl_pkg$shapes$$$function__12___init__", "", "__init__"},
        {"impl_pkg$$$function__2_area$$$function__1_lambda", "", "<lambda>"},
        {"impl_pkg$$$function__2_make_context", "", "make_context"},
        {"pkg$$$function__3_numbers$$$genobj__1_numbers_context", "", "numbers"},
        {"pkg$$$function__2_area$$$genexpr__1_genexpr_context", "", "<genexpr>"},
        {"pkg$$$function__4_fetch$$$coroutine__1_fetch_context", "", "fetch"},
        {"module_code_pkg$shapes", "compiled_frame ", "<module>"},
        {"module_code_size", "", NULL},
        {"MAKE_FUNCTION_pkg$$$function__2_area", "", NULL},
        {"MAKE_FUNCTION_pkg$$$function__2_make_context", "", NULL},
        {"impl_pkg$$$function__1_gr$$252$n", "", NULL},
    };
    check(examples, ARRAY_LENGTH(examples), COMPILED_NUITKA);
    AUTO_SYMBOL in_package = decode("impl_pkg$shapes$$$function__1_area", "");
    assert_string_equal(in_package.file, "pkg/shapes.py");
    AUTO_SYMBOL in_main = decode("impl___main__$$$function__1_fib", "");
    assert_null(in_main.file);
}

static void support_is_recognised(void **state)
{
    (void)state;
    const char *symbols[] = {"__Pyx_PyObject_Call", "CPyTagged_Add", "f2py_rout_fsolver_step", "f2pywrapnorm_",
                             "impl___main__$$$helper_function_complex_call_helper_star_list"};
    for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++) assert_int_equal(decode(symbols[i], "").kind, COMPILED_SUPPORT);
    assert_int_equal(decode("fortran_call", "").kind, COMPILED_NOT);
}

static void any_symbol_gives_a_name_or_none(void **state)
{
    (void)state;
    const char *starts[] = {"__pyx_pw_", "__pyx_pf_", "__pyx_f_", "__pyx_gb_", "__pyx_fuse_", "CPyDef_", "impl_", ""};
    const char *pieces[] = {"_", "___", "$",    "$$$",      "1", "3",         "99999999999999999999",
                            "a", "abc", "__1_", "_context", ".", "generator", "genobj"};
    unsigned seed = 1;
    for (int round = 0; round < 50000; round++) {
        AUTO_FREE char *symbol = alloc_string(starts[round % ARRAY_LENGTH(starts)]);
        for (int count = rand_r(&seed) % 9; count--;)
            free(EXCHANGE(symbol, alloc_printf("%s%s", symbol, pieces[rand_r(&seed) % ARRAY_LENGTH(pieces)])));
        AUTO_SYMBOL decoded = decode(symbol, "abc a.a ");
        assert_int_equal(decoded.name && *decoded.name, decoded.kind >= COMPILED_FUNCTION);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cython_names),          cmocka_unit_test(a_counter_is_told_from_a_length_or_the_symbol_stays),
        cmocka_unit_test(mypyc_names),           cmocka_unit_test(nuitka_names),
        cmocka_unit_test(support_is_recognised), cmocka_unit_test(any_symbol_gives_a_name_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
