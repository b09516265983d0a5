/* Seeded garbage in stacks and in ELF files. The sanitizers judge these runs too. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "native/elf_private.h"
#include "native/epilogue.h"
#include "native/prologue.h"

enum {
    STACK_ROUNDS = 20000,
    STACK_WORDS = 64,
    FILE_ROUNDS = 400,
};

/* libelf loses the sections that it has read when libdw, finding no usable .eh_frame, makes it read the whole file. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Mostly an address in code or on the stack, since anything else ends an unwind at once. */
static uint64_t plausible_word(const struct child *child, const native_stack *real, uint64_t *seed)
{
    const struct native_frame *frame = &real->items[1 + fixture_random(seed) % (real->count - 1)];
    uint64_t return_address;
    memcpy(&return_address, child->stack.bytes + (frame->sp - CPU_CALL_PUSHES - child->stack.address),
           sizeof return_address);
    switch (fixture_random(seed) % 6) {
    case 0: return fixture_random(seed);
    case 1: return child->stack.address + fixture_random(seed) % (STACK_WORDS + 8) * sizeof(uint64_t);
    case 2: return return_address + fixture_random(seed) % 2048 - 1024;
    default: return return_address;
    }
}

static void garbage_stacks(void **build)
{
    struct child child = child_start(*build, "signal");
    native_stack real = {0}, frames = {0};
    assert_int_equal(child_unwind(&child, &real), UNWIND_COMPLETE);
    uint64_t seed = 1, words[STACK_WORDS];
    for (int round = 0; round < STACK_ROUNDS; round++) {
        struct registers registers = {.known = fixture_random(&seed) | 1U << REGISTER_SP | 1U << REGISTER_PC};
        for (size_t i = 0; i < REGISTER_COUNT; i++) registers.values[i] = plausible_word(&child, &real, &seed);
        for (size_t i = 0; i < STACK_WORDS; i++) words[i] = plausible_word(&child, &real, &seed);
        if (round % 16) registers.values[REGISTER_SP] = child.stack.address;
        struct stack_copy stack = {(uint8_t *)words, fixture_random(&seed) % sizeof words, child.stack.address};
        unwind_stack(child.space, &registers, &stack, &frames);
        assert_in_range(frames.count, 0, sizeof words);
        VEC_EACH (frame, &frames) {
            assert_non_null(frame->site);
            assert_true(frame->sp <= frame->cfa);
            if (frame != frames.items) assert_int_equal(frame->sp, frame[-1].cfa);
        }
    }
    VEC_FREE(&real);
    VEC_FREE(&frames);
    child_end(&child);
}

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
    struct frame_rule rules[] = {frame_rule_at(module, address), epilogue_rule(module, address)};
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
        if (rules[i].kind == RULE_OFFSETS || rules[i].kind == RULE_EXPRESSIONS)
            frame_rule_apply(&rules[i], &(struct stack_copy){zeros, sizeof zeros, 0},
                             &(struct registers){.known = UINT32_MAX}, &(uint64_t){0});
}

static void ask_everything(struct module *module, struct address_range code, uint64_t *seed)
{
    struct address_range range;
    module_links_to(module, "absent");
    module_holds_string(module, "absent");
    if (elf_file_symbol(module_file(module), "c_leaf", &range)) elf_file_bytes(module_file(module), range);
    module_functions_using(module, "the marker text", &(uint64_t){0}, 1);
    for (int i = 0; i < 30; i++) ask_about_address(module, code.start + fixture_random(seed) % (code.end - code.start));
}

static void corrupt_file(void **name)
{
    struct module *intact = fixture_open(*name);
    struct address_range code;
    assert_true(elf_file_section(module_file(intact), ".text", &code));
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
        TEST_WITH(garbage_stacks, "framed"),
        TEST_WITH(corrupt_file, "dwarf4.so"),
        TEST_WITH(corrupt_file, "lto.so"),
        TEST_WITH(corrupt_file, "twin.so"),
        TEST_WITH(corrupt_file, "linked.so"),
        TEST_WITH(corrupt_file, "sysv-hash.so"),
        TEST_WITH(corrupt_file, "g++.so"),
        TEST_WITH(corrupt_file, "busy-debug-frame"),
        TEST_WITH(corrupt_file, "parts-pie-stripped"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
