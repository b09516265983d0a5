/* The agent's reader of unwind records against libdw, all over the code that this test has loaded. */
#include "../core/check.h"

#include <link.h>
#include <unistd.h>

#include "agent/heap/eh_frame.h"
#include "unwind/address_space.h"

enum {
    STRIDE = 97
};

struct survey {
    struct address_space *space;
    size_t agreed, by_frame_pointer;
};

static int32_t saved_fp_offset(const struct frame_rule *rule)
{
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved_registers[i] == REGISTER_FP) return rule->saved_offsets[i];
    return 0;
}

static void compare(struct survey *survey, const struct loaded_file *file, uint64_t address)
{
    struct site *site = address_space_site(survey->space, address);
    assert_non_null(site);
    struct frame_rule expected = module_frame_rule(site->module, site->address);
    struct call_rule rule = eh_frame_rule(file, address);
    if (expected.kind == RULE_NONE || expected.kind == RULE_OUTERMOST) assert_int_equal(rule.kind, CALL_RULE_NONE);
    assert_int_equal(rule.kind == CALL_RULE_SIGNAL, expected.is_signal);
    if (expected.kind != RULE_OFFSETS || (expected.cfa_register != REGISTER_SP && expected.cfa_register != REGISTER_FP))
        return;
    assert_true(rule.kind >= CALL_RULE_OFFSETS);
    assert_int_equal(rule.cfa_from_fp, expected.cfa_register == REGISTER_FP);
    assert_int_equal(rule.cfa_offset, expected.cfa_offset);
    assert_int_equal(rule.fp_offset, saved_fp_offset(&expected));
    survey->agreed++;
    survey->by_frame_pointer += rule.cfa_from_fp;
}

static int survey_file(struct dl_phdr_info *info, size_t size, void *survey)
{
    (void)size;
    const struct loaded_file file = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    for (const Elf64_Phdr *segment = file.segments; segment < file.segments + file.count; segment++)
        for (uint64_t at = 0; segment->p_type == PT_LOAD && segment->p_flags & PF_X && at < segment->p_memsz;
             at += STRIDE)
            compare(survey, &file, file.bias + segment->p_vaddr + at);
    return 0;
}

static void rules_are_those_of_libdw(void **state)
{
    (void)state;
    struct maps maps = {0};
    assert_true(maps_read(&maps, getpid()));
    struct module_set *modules = module_set_create();
    struct survey survey = {.space = address_space_create(modules, getpid())};
    address_space_update(survey.space, &maps);
    dl_iterate_phdr(survey_file, &survey);
    assert_true(survey.agreed > 10000 && survey.by_frame_pointer > 100);
    address_space_destroy(survey.space);
    module_set_destroy(modules);
    maps_deinit(&maps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rules_are_those_of_libdw)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
