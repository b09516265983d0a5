/* What the port assumes of the instructions, the kernel and the C library. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../binary/fixture.h"
#include "platform/linux/thread_registers.h"
#include "unwind/epilogue.h"
#include "util/text.h"

#define SVC 0xd4000001U
#define NOP 0xd503201fU

static enum cpu_operation flow_of(const char *mnemonic)
{
    if (strcmp(mnemonic, "bl") == 0 || strcmp(mnemonic, "blr") == 0) return CPU_CALL;
    if (strcmp(mnemonic, "b") == 0 || strcmp(mnemonic, "br") == 0) return CPU_JUMP;
    if (strcmp(mnemonic, "ret") == 0) return CPU_RETURN;
    bool branches = text_starts_with(mnemonic, "b.") || strstr("cbz cbnz tbz tbnz", mnemonic);
    return branches ? CPU_BRANCH : CPU_OTHER;
}

static void control_flow_agrees_with_objdump(void **name)
{
    struct module *libc = fixture_open(*name);
    AUTO_FREE char *path = fixture_path("libc.listing");
    FILE *listing = fopen(path, "r");
    assert_non_null(listing);
    size_t count = 0;
    for (char line[128], *rest; fgets(line, sizeof line, listing); count++) {
        uint64_t address = strtoull(line, &rest, 16), target = strtoull(rest + 1, &rest, 16);
        struct cpu_instruction instruction;
        assert_true(module_decode(libc, address, &instruction));
        enum cpu_operation expected = flow_of(strtok(rest, " \n"));
        if (expected == CPU_OTHER) {
            assert_not_in_range(instruction.operation, CPU_CALL, CPU_RETURN);
        } else {
            assert_int_equal(instruction.operation, expected);
            assert_int_equal(instruction.target, target);
        }
    }
    assert_true(count > 50000);
    fclose(listing);
    module_destroy(libc);
}

/* The compiler knew what each instruction does to the stack pointer and the link register. */
static void inferred_rules_agree_with_the_compiler(void **name)
{
    struct module *libc = fixture_open(*name);
    struct address_range text;
    assert_true(binary_section(module_file(libc), ".text", &text));
    size_t compared = 0, agreed = 0;
    for (uint64_t address = text.start; address < text.end; address += 101 * sizeof(uint32_t)) {
        struct frame_rule stated = module_frame_rule(libc, address), inferred = epilogue_rule(libc, address);
        if (stated.kind != RULE_OFFSETS || inferred.kind != RULE_OFFSETS ||
            stated.cfa_register != inferred.cfa_register)
            continue;
        compared++;
        /* Between a store or load of the return address and the next call, both places are right. */
        agreed += stated.cfa_offset == inferred.cfa_offset &&
                  (!stated.return_offset || !inferred.return_offset || stated.return_offset == inferred.return_offset);
    }
    print_message("%zu of %zu agree\n", agreed, compared);
    assert_true(compared > 2000);
    assert_true(100 * agreed >= 98 * compared);
    module_destroy(libc);
}

static void garbage_names_only_real_registers(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 200000; round++) {
        uint64_t words = fixture_random(&seed);
        struct cpu_instruction instruction;
        assert_true(cpu_decode((struct cpu_code){(uint8_t *)&words, sizeof words, 0}, sizeof(uint32_t), &instruction));
        assert_in_range(instruction.to, 0, CPU_NO_REGISTER);
        assert_in_range(instruction.from, 0, CPU_NO_REGISTER);
        assert_in_range(instruction.second, 0, CPU_NO_REGISTER);
    }
}

static void getter_leads_to_its_global(void **name)
{
    struct module *module = fixture_open(*name);
    struct cpu_code getter = binary_bytes(module_file(module), fixture_symbol(module, "get_second"));
    assert_int_equal(cpu_getter_global(getter), fixture_symbol(module, "second").start);
    module_destroy(module);
}

static void protected_stubs_are_named(void **name)
{
    struct module *module = fixture_open(*name);
    struct address_range table;
    assert_true(binary_section(module_file(module), ".plt", &table));
    size_t bytes = 0;
    for (uint64_t address = table.start; address < table.end; address++) {
        const char *symbol = module_symbol(module, address);
        bytes += symbol && strcmp(symbol, "getchar@plt") == 0;
    }
    assert_int_equal(bytes, 24);
    module_destroy(module);
}

static struct cpu_state stopped_between(uint32_t before, uint32_t next, long x0)
{
    enum {
        PC = 0x1000
    };
    uint64_t saved[REGISTER_COUNT + 1] = {[0] = (uint64_t)x0, [8] = SYS_futex, [REGISTER_PC] = PC};
    uint32_t code[] = {before, next};
    struct cpu_state state = cpu_saved_state(saved);
    cpu_find_syscall(&state, (struct cpu_code){(uint8_t *)code, sizeof code, PC - sizeof *code});
    return state;
}

static void system_calls_show_in_the_code(void **unused)
{
    (void)unused;
    struct cpu_state restarting = stopped_between(NOP, SVC, 77), failed = stopped_between(SVC, NOP, -EINTR);
    struct cpu_state done = stopped_between(SVC, NOP, 0), elsewhere = stopped_between(NOP, NOP, -EINTR);
    assert_true(cpu_was_waiting(&restarting) && cpu_was_waiting(&failed));
    assert_false(cpu_was_waiting(&done) || cpu_was_waiting(&elsewhere));
    assert_int_equal(restarting.syscall, SYS_futex);
    assert_int_equal(restarting.syscall_arguments[0], 77);
    assert_int_equal(done.syscall, SYS_futex);
    assert_int_equal(elsewhere.syscall, -1);
}

static bool is_thread_start(struct module *libc, const char *function)
{
    struct address_range range = fixture_symbol(libc, function);
    struct registers child = {.values = {[1] = 0x7000, [8] = SYS_clone, [REGISTER_SP] = 0x7000}, .known = UINT64_MAX};
    bool found = false;
    for (uint64_t at = range.start; at < range.end; at += sizeof(uint32_t))
        found |= cpu_returns_to_clone(
            binary_bytes(module_file(libc), (struct address_range){at - CPU_CLONE_CODE_SIZE, at}), &child, true);
    return found;
}

static void only_a_new_thread_has_an_empty_stack(void **name)
{
    struct module *libc = fixture_open(*name);
    assert_true(is_thread_start(libc, "clone"));
    assert_false(is_thread_start(libc, "vfork"));
    module_destroy(libc);
}

static void pthread_holds_the_thread_id(void **unused)
{
    (void)unused;
    assert_int_equal(*(const pid_t *)(pthread_self() + cpu_pthread_tid_offset), gettid());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(control_flow_agrees_with_objdump, "libc.so"),
        TEST_WITH(inferred_rules_agree_with_the_compiler, "libc.so"),
        cmocka_unit_test(garbage_names_only_real_registers),
        TEST_WITH(getter_leads_to_its_global, "parts-pie"),
        TEST_WITH(getter_leads_to_its_global, "parts-fixed"),
        TEST_WITH(protected_stubs_are_named, "parts-long-stubs"),
        cmocka_unit_test(system_calls_show_in_the_code),
        TEST_WITH(only_a_new_thread_has_an_empty_stack, "libc.so"),
        cmocka_unit_test(pthread_holds_the_thread_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
