#include <stdlib.h>

#include "../core/check.h"

#include "arch/instruction_kind.h"

/* The kind that is blamed when an interrupt comes at label 2, after label 1 of the same text. */
#define KIND_IN(text)                                                                                   \
    ({                                                                                                  \
        const uint8_t *start, *next, *end;                                                              \
        __asm__(".pushsection .rodata\n1: " text "\nret\n3:\n.popsection\n"                             \
                "lea 1b(%%rip), %0\nlea 2b(%%rip), %1\nlea 3b(%%rip), %2"                               \
                : "=r"(start), "=r"(next), "=r"(end));                                                  \
        instruction_kind_interrupted((struct cpu_code){start, (size_t)(end - start), (uintptr_t)start}, \
                                     (uintptr_t)next);                                                  \
    })
#define ASSERT_KIND(kind, instruction) assert_int_equal(KIND_IN("push %%rbx\n" instruction "\n2: nop"), kind)

static void packed_arithmetic_is_vector(void **state)
{
    (void)state;
    ASSERT_KIND(INSTRUCTION_VECTOR, "mulpd %%xmm1, %%xmm0");
    ASSERT_KIND(INSTRUCTION_VECTOR, "vfmadd231ps (%%rax), %%ymm1, %%ymm0");
    ASSERT_KIND(INSTRUCTION_VECTOR, "vaddpd (%%rax)%{1to8%}, %%zmm1, %%zmm0");
    ASSERT_KIND(INSTRUCTION_VECTOR, "vpminsd %%ymm2, %%ymm1, %%ymm0");
    ASSERT_KIND(INSTRUCTION_VECTOR, "pxor %%xmm1, %%xmm0");
}

static void one_lane_is_scalar_in_any_register(void **state)
{
    (void)state;
    ASSERT_KIND(INSTRUCTION_SCALAR, "mulsd %%xmm1, %%xmm0");
    ASSERT_KIND(INSTRUCTION_SCALAR, "vfmadd231ss (%%rax), %%xmm1, %%xmm0");
    ASSERT_KIND(INSTRUCTION_SCALAR, "cvttsd2si %%xmm0, %%eax");
    ASSERT_KIND(INSTRUCTION_SCALAR, "cvtsi2sd %%eax, %%xmm0");
    ASSERT_KIND(INSTRUCTION_SCALAR, "imul %%rcx, %%rax");
    ASSERT_KIND(INSTRUCTION_SCALAR, "add (%%rcx), %%rax");
    ASSERT_KIND(INSTRUCTION_SCALAR, "fsqrt");
}

static void loads_and_stores_are_memory(void **state)
{
    (void)state;
    ASSERT_KIND(INSTRUCTION_MEMORY, "movupd (%%rax), %%xmm0");
    ASSERT_KIND(INSTRUCTION_MEMORY, "movsd %%xmm0, (%%rax)");
    ASSERT_KIND(INSTRUCTION_MEMORY, "vgatherdpd %%ymm2, (%%rax,%%xmm1,8), %%ymm0");
    ASSERT_KIND(INSTRUCTION_MEMORY, "cmpl $0, (%%rax)");
    ASSERT_KIND(INSTRUCTION_MEMORY, "lock xadd %%eax, (%%rcx)");
    ASSERT_KIND(INSTRUCTION_MEMORY, "fldl (%%rax)");
    assert_int_equal(KIND_IN("imul %%rcx, %%rax\n2: rep movsb"), INSTRUCTION_MEMORY);
}

static void running_a_loop_is_none_of_them(void **state)
{
    (void)state;
    ASSERT_KIND(INSTRUCTION_OTHER, "add $16, %%rax");
    ASSERT_KIND(INSTRUCTION_OTHER, "cmp %%rcx, %%rax");
    ASSERT_KIND(INSTRUCTION_OTHER, "lea 8(%%rax,%%rcx), %%rax");
    ASSERT_KIND(INSTRUCTION_OTHER, "nopw 0(%%rax,%%rax)");
    ASSERT_KIND(INSTRUCTION_OTHER, "movapd %%xmm1, %%xmm0");
    ASSERT_KIND(INSTRUCTION_OTHER, "pxor %%xmm0, %%xmm0");
    ASSERT_KIND(INSTRUCTION_OTHER, "call *(%%rax)");
    assert_int_equal(KIND_IN("mulsd %%xmm1, %%xmm0\n2: mulpd %%xmm1, %%xmm0\ndec %%eax\njnz 2b"), INSTRUCTION_OTHER);
}

static void any_bytes_have_a_kind(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint8_t bytes[48];
        for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)rand_r(&seed);
        uint64_t address = 990 + (uint64_t)rand_r(&seed) % 70;
        enum instruction_kind kind =
            instruction_kind_interrupted((struct cpu_code){bytes, sizeof bytes, 1000}, address);
        assert_in_range(kind, INSTRUCTION_OTHER,
                        address - 1000 < sizeof bytes ? INSTRUCTION_MEMORY : INSTRUCTION_OTHER);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_arithmetic_is_vector), cmocka_unit_test(one_lane_is_scalar_in_any_register),
        cmocka_unit_test(loads_and_stores_are_memory), cmocka_unit_test(running_a_loop_is_none_of_them),
        cmocka_unit_test(any_bytes_have_a_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
