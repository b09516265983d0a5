/* The heap agent's reader of unwind records. An input is a segment that starts with their table. */
#include "agent/heap/eh_frame.h"

#include <dwarf.h>

#include "fuzz.h"
#include "pyprof/registers.h"

static struct call_rule rule_at(const uint8_t *data, size_t size, uint64_t offset)
{
    const Elf64_Phdr segments[] = {{.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = size}, {.p_type = PT_GNU_EH_FRAME}};
    return eh_frame_rule(&(struct loaded_file){(uintptr_t)data, segments, 2}, (uintptr_t)data + offset);
}

#define PUT(type, ...) bytes_put(seed, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

/* One function, of 16 bytes, that saves its frame pointer and then aligns its stack. */
bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    if (number) return false;
    PUT(uint8_t, 1, DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4);
    PUT(uint32_t, 16, 1, 0, 42);
    PUT(uint32_t, 18, 0);
    PUT(uint8_t, 1, 'z', 'R', 0, 1, 0x78, REGISTER_PC, 1, DW_EH_PE_sdata4);
    PUT(uint8_t, DW_CFA_def_cfa, REGISTER_SP, 8, DW_CFA_offset | REGISTER_PC, 1);
    PUT(uint32_t, 32, 26, 0, 16);
    PUT(uint8_t, 0, DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | REGISTER_FP, 2);
    PUT(uint8_t, DW_CFA_advance_loc | 4, DW_CFA_remember_state, DW_CFA_def_cfa_expression, 3);
    PUT(uint8_t, DW_OP_breg0 + REGISTER_FP, 0x78, DW_OP_deref, DW_CFA_expression, REGISTER_FP, 2);
    PUT(uint8_t, DW_OP_breg0 + REGISTER_FP, 0, DW_CFA_advance_loc | 4, DW_CFA_restore_state);
    FUZZ_CHECK(rule_at(seed->items, seed->count, 6).cfa_is_loaded);
    FUZZ_CHECK(rule_at(seed->items, seed->count, 12).fp_offset == -16);
    return true;
}

/* The unwinder follows a plain rule without checking where it reads. */
void fuzz_run(const uint8_t *data, size_t size)
{
    for (uint64_t offset = 0; offset < 20; offset += 3) {
        struct call_rule rule = rule_at(data, size, offset);
        FUZZ_CHECK(rule.kind != CALL_RULE_PLAIN ||
                   (rule.cfa_offset >= 8 && rule.fp_offset <= 0 && rule.fp_offset >= -rule.cfa_offset));
    }
}
