/* Reading machine code. */
#include <stdio.h>
#include <string.h>

#include "../binary/fixture.h"

static void sizes_agree_with_objdump(void **name)
{
    struct module *libc = fixture_open(*name);
    AUTO_FREE char *path = fixture_path("libc.sizes");
    FILE *sizes = fopen(path, "r");
    assert_non_null(sizes);
    size_t count = 0;
    for (char line[64], *rest; fgets(line, sizeof line, sizes); count++) {
        uint64_t address = strtoull(line, &rest, 16), size = strtoull(rest + 1, NULL, 10);
        struct cpu_instruction instruction;
        assert_true(module_decode(libc, address, &instruction));
        /* objdump shows fwait as one with the instruction after it. */
        if (*binary_bytes(module_file(libc), (struct address_range){address, address + 1}).bytes != 0x9b)
            assert_int_equal(instruction.size, size);
    }
    assert_true(count > 100000);
    fclose(sizes);
    module_destroy(libc);
}

static void garbage_stays_in_bounds(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 200000; round++) {
        size_t size = 1 + fixture_random(&seed) % 20;
        AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = round % 8 || fixture_random(&seed) % 8 == 0 ? fixture_random(&seed) : 0x66;
        struct cpu_instruction instruction;
        if (!cpu_decode((struct cpu_code){bytes, size, 0}, 0, &instruction)) continue;
        assert_in_range(instruction.size, 1, size);
        assert_in_range(instruction.to, 0, CPU_NO_REGISTER);
        assert_in_range(instruction.from, 0, CPU_NO_REGISTER);
    }
}

static void references_are_found_at_any_offset(void **state)
{
    (void)state;
    const uint32_t address = 0x400000, target = 0x512345;
    uint8_t bytes[300];
    for (uint32_t offset = 0; offset + CPU_REFERENCE_SIZE <= sizeof bytes; offset++) {
        uint32_t fields[] = {target, target - (address + offset + CPU_REFERENCE_SIZE)};
        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
            memset(bytes, 0x90, sizeof bytes);
            memcpy(bytes + offset, &fields[i], CPU_REFERENCE_SIZE);
            struct cpu_code code = {bytes, sizeof bytes, address};
            assert_int_equal(cpu_find_reference(code, 0, target - 2, 3), offset);
            assert_int_equal(cpu_find_reference(code, 0, target - 2, 2), sizeof bytes);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(sizes_agree_with_objdump, "libc.so"),
        cmocka_unit_test(garbage_stays_in_bounds),
        cmocka_unit_test(references_are_found_at_any_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
