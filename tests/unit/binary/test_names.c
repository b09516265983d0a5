/* Symbols, inlined calls and lines. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "binary/elf/debug_file.h"
#include "binary/symbol_name.h"
#include "fixture.h"
#include "util/text.h"

enum {
    ROOM = 8
};

/* The first line of a source file that holds `text`. */
static int line_with(const char *path, const char *text)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    char line[256];
    int number = 1;
    while (fgets(line, sizeof line, file) && !strstr(line, text)) number++;
    fclose(file);
    return number;
}

static void check_function(const struct native_function *function, const char *name, const char *line_text)
{
    assert_string_equal(function->name, name);
    assert_int_equal(function->line, line_with(function->file, line_text));
}

/* The first address in `range` at which `depth` functions are active, the innermost on the line with `text`. */
static uint64_t find_line(struct module *module, struct address_range range, size_t depth, const char *text,
                          struct native_function *functions)
{
    for (uint64_t address = range.start; address < range.end; address++) {
        const struct native_function *last = &functions[depth - 1];
        if (module_functions(module, address, functions, ROOM) == depth && last->line == line_with(last->file, text))
            return address;
    }
    fail_msg("no code is on the line with %s", text);
    return 0;
}

static void inlined_call(void **name)
{
    struct module *module = fixture_open(*name);
    struct native_function functions[ROOM] = {0};
    uint64_t address = find_line(module, fixture_symbol(module, "c_leaf"), 2, "/* hot */", functions);
    check_function(&functions[0], "c_leaf", "return c_inlined(");
    check_function(&functions[1], "c_inlined", "/* hot */");
    assert_int_equal(functions[0].first_line, line_with(functions[0].file, "unsigned c_leaf("));
    assert_int_equal(functions[1].first_line, line_with(functions[1].file, "unsigned c_inlined("));

    assert_int_equal(module_functions(module, address, functions, 1), 1);
    check_function(&functions[0], "c_leaf", "return c_inlined(");
    assert_string_equal(module_symbol(module, fixture_symbol(module, "c_background").start), "c_background");
    module_destroy(module);
}

static void cpp_names(void **name)
{
    struct module *module = fixture_open(*name);
    struct native_function functions[ROOM] = {0};
    find_line(module, fixture_symbol(module, "_ZN6shapes5outerEPVi"), 3, "*place = 1", functions);
    check_function(&functions[0], "shapes::outer", "Box<int>().fill");
    check_function(&functions[1], "shapes::Box<int>::fill", "Hidden::innermost");
    check_function(&functions[2], "(anonymous namespace)::Hidden::innermost", "*place = 1");
    module_destroy(module);
}

static void rust_names(void **name)
{
    struct module *module = fixture_open(*name);
    uint64_t entry = fixture_symbol(module, "entry").start;
    struct native_function functions[ROOM] = {0};
    find_line(module, (struct address_range){entry - 32, entry + 32}, 2, "*place = 1", functions);
    check_function(&functions[0], "names::shapes::outer", "fill(place);");
    check_function(&functions[1], "names::shapes::fill", "*place = 1");
    module_destroy(module);
}

static void suffixes_are_dropped(void **state)
{
    (void)state;
    const char *pairs[][2] = {
        {"collect.constprop.0.isra.0", "collect"},
        {"eval.lto_priv.0.cold", "eval"},
        {"_ZN1a1bEi.part.3", "a::b"},
        {"read@@GLIBC_2.2.5", "read"},
        {"solve._omp_fn.0", "solve._omp_fn.0"},
        {"__physics_MOD_solve.constprop.0", "physics::solve"},
        {"__physics.fast_MOD_solve._omp_fn.1", "physics.fast::solve._omp_fn.1"},
        {"__fast_Int_MOD_two", "__fast_Int_MOD_two"},
        {"main.partition", "main.partition"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        AUTO_FREE char *readable = symbol_name_readable(pairs[i][0]);
        assert_string_equal(readable, pairs[i][1]);
    }
}

static void stripped_code_has_no_name(void **name)
{
    struct module *full = fixture_open("linked.so"), *stripped = fixture_open(*name);
    struct address_range hidden = fixture_symbol(full, "c_background"), leaf = fixture_symbol(stripped, "c_leaf");
    /* It shares its build id with the other, but nothing leads from it to the debug file. */
    struct native_function functions[ROOM];
    for (uint64_t address = hidden.start; address < hidden.end; address++) {
        assert_int_equal(module_functions(stripped, address, functions, ROOM), 0);
        assert_int_equal(module_function_start(stripped, address), hidden.start);
    }
    assert_int_equal(module_functions(stripped, leaf.end - 1, functions, ROOM), 1);
    assert_string_equal(functions[0].name, "c_leaf");
    assert_null(functions[0].file);
    module_destroy(full);
    module_destroy(stripped);
}

static void symbol_without_size(void **name)
{
    struct module *module = fixture_open(*name);
    uint64_t next = fixture_symbol(module, "trampoline").start;
    assert_string_equal(module_symbol(module, next - 1), "kernel_by_expression");
    assert_null(module_symbol(module, next));
    assert_int_equal(module_function_start(module, next + 1), next + 1);
    module_destroy(module);
}

static void stubs_are_named(void **name)
{
    struct module *module = fixture_open(*name);
    struct address_range table;
    assert_true(binary_section(module_file(module), ".plt.sec", &table) ||
                binary_section(module_file(module), ".plt", &table));
    size_t bytes = 0;
    for (uint64_t address = table.start; address < table.end; address++) {
        const char *symbol = module_symbol(module, address);
        bytes += symbol && strcmp(symbol, "qsort@plt") == 0;
    }
    assert_int_equal(bytes, 16);
    module_destroy(module);
}

static void aliases_have_their_known_name(void **name)
{
    struct module *libc = fixture_open(*name);
    const char *names[] = {"read", "malloc", "free", "write", "poll", "clock_nanosleep", "pthread_mutex_lock", "_exit"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        struct native_function functions[ROOM];
        assert_true(module_functions(libc, fixture_symbol(libc, names[i]).start, functions, ROOM) > 0);
        assert_string_equal(functions[0].name, names[i]);
    }
    module_destroy(libc);
}

static void debug_file_by_build_id(void **name)
{
    struct module *libc = fixture_open(*name);
    if (!debug_file_of(module_file(libc))) {
        module_destroy(libc);
        print_message("The C library's debug package is not installed.\n");
        skip();
    }
    struct native_function functions[ROOM];
    assert_true(module_functions(libc, fixture_symbol(libc, "_int_malloc").start, functions, ROOM) > 0);
    assert_string_equal(functions[0].name, "_int_malloc");
    assert_string_equal(text_base_name(functions[0].file), "malloc.c");
    module_destroy(libc);
}

static bool has_lines(const char *path)
{
    struct module *module = fixture_open_path(path);
    struct native_function functions[ROOM];
    assert_true(module_functions(module, fixture_symbol(module, "c_leaf").start, functions, ROOM) > 0);
    bool found = functions[0].file != NULL;
    module_destroy(module);
    return found;
}

static void debug_link_must_match(void **folder)
{
    AUTO_FREE char *library = alloc_printf("%s/linked.so", (char *)*folder);
    AUTO_FREE char *debug = alloc_printf("%s/linked.debug", (char *)*folder);
    fixture_copy("linked.so", library);
    fixture_copy("linked.debug", debug);
    assert_true(has_lines(library));
    fixture_copy("dwarf4.so", debug);
    assert_false(has_lines(library));
}

static void shared_debug_file_must_be_regular(void **folder)
{
    free(fixture_path("twin.so")); /* skips before there is anything to leak */
    AUTO_FREE char *library = alloc_printf("%s/twin.so", (char *)*folder);
    AUTO_FREE char *shared = alloc_printf("%s/shared.debug", (char *)*folder);
    fixture_copy("twin.so", library);
    assert_int_equal(mkfifo(shared, 0600), 0);
    assert_false(has_lines(library));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(inlined_call, "dwarf4.so"),
        TEST_WITH(inlined_call, "dwarf5.so"),
        TEST_WITH(inlined_call, "lto.so"),
        TEST_WITH(inlined_call, "clang.so"),
        TEST_WITH(inlined_call, "linked.so"),
        TEST_WITH(inlined_call, "dwz.so"),
        TEST_WITH(cpp_names, "g++.so"),
        TEST_WITH(cpp_names, "g++-lto.so"),
        TEST_WITH(cpp_names, "clang++.so"),
        TEST_WITH(rust_names, "rust.so"),
        TEST_WITH(rust_names, "rust-v0.so"),
        cmocka_unit_test(suffixes_are_dropped),
        TEST_WITH(stripped_code_has_no_name, "stripped.so"),
        TEST_WITH(symbol_without_size, "busy-plain"),
        TEST_WITH(stubs_are_named, "busy-stripped"),
        TEST_WITH(aliases_have_their_known_name, "libc.so"),
        TEST_WITH(debug_file_by_build_id, "libc.so"),
        cmocka_unit_test_setup_teardown(debug_link_must_match, fixture_make_folder, fixture_remove_folder),
        cmocka_unit_test_setup_teardown(shared_debug_file_must_be_regular, fixture_make_folder, fixture_remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
