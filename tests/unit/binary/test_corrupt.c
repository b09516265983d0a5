/* Seeded garbage in ELF files. The sanitizers judge these runs too. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "binary/elf/elf_file.h"
#include "fixture.h"
#include "unwind/epilogue.h"
#include "unwind/frame_step.h"
#include "unwind/prologue.h"

#include "../slowdown.h"

enum {
    FILE_ROUNDS = 400 / TEST_SLOWDOWN,
};

/* libelf loses the sections that it has read when libdw, finding no usable .eh_frame, makes it read the whole file. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void damage(const char *path, uint64_t *seed)
{
    AUTO_CLOSE int fd = open(path, O_RDWR);
    uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    for (uint64_t left = 1 + fixture_random(seed) % 40; left;) {
        /* Padding is spared, so that the damage falls on what gets read. */
        uint64_t old = 0, value = fixture_random(seed) % 3 ? fixture_random(seed) : UINT64_MAX;
        off_t offset = (off_t)(fixture_random(seed) % size);
        if (pread(fd, &old, sizeof old, offset) < 0 || !old) continue;
        assert_true(pwrite(fd, &value, 1U << fixture_random(seed) % 3, offset) > 0);
        left--;
    }
    if (fixture_random(seed) % 16 == 0) assert_int_equal(ftruncate(fd, (off_t)(fixture_random(seed) % size)), 0);
}

static void ask_about_address(struct module *module, uint64_t address)
{
    struct native_function functions[4];
    size_t count = module_functions(module, address, functions, ARRAY_LENGTH(functions));
    assert_in_range(count, 0, ARRAY_LENGTH(functions));
    for (size_t i = 0; i < count; i++) assert_non_null(functions[i].name);
    prologue_distance(module, address, &(struct frame_pointer_distance){0});

    uint8_t zeros[256] = {0};
    struct frame_rule rules[] = {module_frame_rule(module, address), epilogue_rule(module, address)};
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
        if (rules[i].kind == RULE_OFFSETS || rules[i].kind == RULE_PROGRAM)
            frame_step_take(&rules[i], &(struct stack_copy){zeros, sizeof zeros, 0},
                            &(struct registers){.known = UINT64_MAX}, &(uint64_t){0});
}

static void ask_everything(struct module *module, struct address_range code, uint64_t *seed)
{
    struct address_range range;
    module_links_to(module, "absent");
    module_holds_string(module, "absent");
    if (binary_symbol(module_file(module), "c_leaf", &range)) binary_bytes(module_file(module), range);
    module_functions_using(module, "the marker text", &(uint64_t){0}, 1);
    for (int i = 0; i < 30; i++) ask_about_address(module, code.start + fixture_random(seed) % (code.end - code.start));
}

static void corrupt_file(void **name)
{
    struct module *intact = fixture_open(*name);
    struct address_range code;
    assert_true(binary_section(module_file(intact), ".text", &code));
    code.start = elf_file_segment_at(module_file(intact), code.start)->p_vaddr; /* with the PLT */
    AUTO_FREE char *path = alloc_printf("%s.corrupt", module_path(intact));
    module_destroy(intact);

    uint64_t seed = 1;
    size_t opened = 0;
    for (int round = 0; round < FILE_ROUNDS; round++) {
        fixture_copy(*name, path);
        damage(path, &seed);
        struct module *module = fixture_open_path(path);
        opened += module_file(module) != NULL;
        if (module_file(module)) ask_everything(module, code, &seed);
        module_destroy(module);
        unlink(path);
    }
    assert_true(opened > FILE_ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(corrupt_file, "dwarf4.so"),        TEST_WITH(corrupt_file, "lto.so"),
        TEST_WITH(corrupt_file, "twin.so"),          TEST_WITH(corrupt_file, "linked.so"),
        TEST_WITH(corrupt_file, "sysv-hash.so"),     TEST_WITH(corrupt_file, "g++.so"),
        TEST_WITH(corrupt_file, "busy-debug-frame"), TEST_WITH(corrupt_file, "parts-pie-stripped"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
