#include "agent/heap/eh_frame.h"

#include <dwarf.h>
#include <string.h>

#include "pyprof/registers.h"
#include "util/bytes.h"

enum {
    MOST_REMEMBERED = 8,
    OPCODE_BITS = 0xc0,
    FORMAT_BITS = 0x0f,
};

/* A row of the table that the instructions describe, with the columns that a rule needs. */
struct row {
    struct call_rule rule;
    bool cfa_unknown, fp_unknown, return_known;
};

struct program {
    uint64_t code_unit, data_unit, location;
    uint8_t address_format;
    bool has_augmentation, is_signal;
    struct row row, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static uint64_t read_fixed(struct cursor *cursor, size_t size)
{
    struct cursor part = cursor_take(cursor, size);
    uint64_t value = 0;
    for (unsigned shift = 0; part.at < part.end; shift += 8) value |= (uint64_t)*part.at++ << shift;
    return value;
}

/* Reads a signed LEB128. The result is in two's complement but unsigned, so that arithmetic on it cannot overflow. */
static uint64_t read_signed(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    uint64_t value = cursor_varint(cursor), bits = 7 * (left - cursor_left(cursor));
    return value && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

/* Reads an encoded address, without adding the base that its format names. */
static uint64_t read_address(struct cursor *cursor, uint64_t format)
{
    switch (format & FORMAT_BITS) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128: return cursor_varint(cursor);
    case DW_EH_PE_udata2:
    case DW_EH_PE_sdata2: return read_fixed(cursor, 2);
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4: return read_fixed(cursor, 4);
    default: return read_fixed(cursor, 8);
    }
}

/* A cursor from `address` to the end of its segment. It is empty if that is not readable. */
static struct cursor cursor_at(const struct loaded_file *file, uint64_t address)
{
    const Elf64_Phdr *segment = loaded_segment_at(file, address);
    uint64_t end = segment && segment->p_flags & PF_R ? file->bias + segment->p_vaddr + segment->p_memsz : address;
    return cursor_over((const void *)address, end - address);
}

/* What follows a record's length. No linker writes the 64-bit form. */
static struct cursor record_at(const struct loaded_file *file, uint64_t address)
{
    struct cursor cursor = cursor_at(file, address);
    uint64_t length = read_fixed(&cursor, sizeof(uint32_t));
    return cursor_take(&cursor, length == UINT32_MAX ? 0 : length);
}

static void set_cfa_register(struct row *row, uint64_t number)
{
    row->rule.cfa_from_fp = number == REGISTER_FP;
    row->rule.cfa_is_loaded = false;
    row->cfa_unknown = number != REGISTER_FP && number != REGISTER_SP;
}

static void set_saved(struct program *program, uint64_t number, uint64_t units)
{
    int32_t offset = (int32_t)(units * program->data_unit);
    if (number == REGISTER_PC) program->row.return_known = offset == -(int32_t)sizeof(uint64_t);
    if (number != REGISTER_FP) return;
    program->row.rule.fp_place = FP_NEAR_CFA;
    program->row.rule.fp_offset = offset;
    program->row.fp_unknown = false;
}

static void set_unknown(struct row *row, uint64_t number)
{
    row->fp_unknown |= number == REGISTER_FP;
    row->cfa_unknown |= number == REGISTER_SP;
    row->return_known &= number != REGISTER_PC;
}

static void restore(struct row *row, uint64_t number, const struct row *from)
{
    if (number == REGISTER_PC) row->return_known = from->return_known;
    if (number != REGISTER_FP) return;
    row->rule.fp_place = from->rule.fp_place;
    row->rule.fp_offset = from->rule.fp_offset;
    row->fp_unknown = from->fp_unknown;
}

/* Whether the next expression is the frame pointer plus an offset, and with `loaded` the word there. */
static bool read_near_fp(struct cursor *cursor, bool loaded, int32_t *offset)
{
    struct cursor expression = cursor_take(cursor, cursor_varint(cursor));
    if (read_fixed(&expression, 1) != DW_OP_breg0 + REGISTER_FP) return false;
    *offset = (int32_t)read_signed(&expression);
    return (!loaded || read_fixed(&expression, 1) == DW_OP_deref) && expression.at == expression.end;
}

static void set_expression(struct row *row, uint64_t number, struct cursor *cursor, bool is_place)
{
    int32_t offset;
    set_unknown(row, number);
    if (read_near_fp(cursor, false, &offset) && is_place)
        restore(row, number, &(struct row){.rule = {.fp_place = FP_NEAR_FP, .fp_offset = offset}});
}

/* The instructions that start with a register's number. */
static bool run_for_register(struct program *program, unsigned opcode, struct cursor *cursor)
{
    struct row *row = &program->row;
    uint64_t number = cursor_varint(cursor);
    switch (opcode) {
    case DW_CFA_offset_extended: set_saved(program, number, cursor_varint(cursor)); return true;
    case DW_CFA_offset_extended_sf: set_saved(program, number, read_signed(cursor)); return true;
    case DW_CFA_restore_extended: restore(row, number, &program->initial); return true;
    case DW_CFA_same_value: restore(row, number, &(struct row){0}); return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf: cursor_varint(cursor); __attribute__((fallthrough));
    case DW_CFA_undefined: set_unknown(row, number); return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: set_expression(row, number, cursor, opcode == DW_CFA_expression); return true;
    case DW_CFA_def_cfa: row->rule.cfa_offset = (int32_t)cursor_varint(cursor); break;
    case DW_CFA_def_cfa_sf: row->rule.cfa_offset = (int32_t)(read_signed(cursor) * program->data_unit); break;
    case DW_CFA_def_cfa_register: break;
    default: return false;
    }
    set_cfa_register(row, number);
    return true;
}

static bool run_instruction(struct program *program, struct cursor *cursor)
{
    struct row *row = &program->row;
    unsigned opcode = (unsigned)read_fixed(cursor, 1), operand = opcode & ~OPCODE_BITS;
    switch (opcode & OPCODE_BITS ? opcode & OPCODE_BITS : opcode) {
    case DW_CFA_nop: break;
    case DW_CFA_GNU_args_size: cursor_varint(cursor); break;
    case DW_CFA_advance_loc: program->location += operand * program->code_unit; break;
    case DW_CFA_advance_loc1: program->location += read_fixed(cursor, 1) * program->code_unit; break;
    case DW_CFA_advance_loc2: program->location += read_fixed(cursor, 2) * program->code_unit; break;
    case DW_CFA_advance_loc4: program->location += read_fixed(cursor, 4) * program->code_unit; break;
    case DW_CFA_offset: set_saved(program, operand, cursor_varint(cursor)); break;
    case DW_CFA_restore: restore(row, operand, &program->initial); break;
    case DW_CFA_def_cfa_offset: row->rule.cfa_offset = (int32_t)cursor_varint(cursor); break;
    case DW_CFA_def_cfa_offset_sf: row->rule.cfa_offset = (int32_t)(read_signed(cursor) * program->data_unit); break;
    case DW_CFA_def_cfa_expression:
        row->cfa_unknown = !read_near_fp(cursor, true, &row->rule.cfa_offset);
        row->rule.cfa_from_fp = row->rule.cfa_is_loaded = true;
        break;
    case DW_CFA_remember_state:
        if (program->remembered_count == MOST_REMEMBERED) return false;
        program->remembered[program->remembered_count++] = *row;
        break;
    case DW_CFA_restore_state:
        if (!program->remembered_count) return false;
        *row = program->remembered[--program->remembered_count];
        break;
    default: return run_for_register(program, opcode, cursor);
    }
    return true;
}

static bool run(struct program *program, struct cursor cursor, uint64_t address)
{
    while (cursor.at < cursor.end && program->location <= address)
        if (!run_instruction(program, &cursor)) return false;
    return true;
}

static bool read_augmentation(struct program *program, struct cursor letters, struct cursor *cursor)
{
    if (letters.at == letters.end) return true;
    if (*letters.at++ != 'z') return false;
    program->has_augmentation = true;
    struct cursor data = cursor_take(cursor, cursor_varint(cursor));
    for (; letters.at < letters.end; letters.at++) {
        switch (*letters.at) {
        case 'R': program->address_format = (uint8_t)read_fixed(&data, 1); break;
        case 'P': read_address(&data, read_fixed(&data, 1)); break;
        case 'L': read_fixed(&data, 1); break;
        case 'S': program->is_signal = true; break;
        default: return false;
        }
    }
    return true;
}

/* Runs the CIE, the record that many functions have in common. */
static bool run_common(struct program *program, struct cursor cursor)
{
    cursor_take(&cursor, sizeof(uint32_t));
    uint64_t version = read_fixed(&cursor, 1);
    struct cursor letters = cursor_take(&cursor, strnlen((const char *)cursor.at, cursor_left(&cursor)));
    cursor_take(&cursor, 1);
    program->code_unit = cursor_varint(&cursor);
    program->data_unit = read_signed(&cursor);
    return (version == 1 || version == 3) && cursor_varint(&cursor) == REGISTER_PC &&
           read_augmentation(program, letters, &cursor) && run(program, cursor, UINT64_MAX);
}

/* An entry of the sorted table is two distances from its header: to a function's start, and to its record. */
static uint64_t table_address(struct cursor table, size_t index, uint64_t header)
{
    cursor_take(&table, index * sizeof(int32_t));
    return header + (uint64_t)(int32_t)read_fixed(&table, sizeof(int32_t));
}

/* The record of the last function that starts at or before `address`, or 0. */
static uint64_t find_record(const struct loaded_file *file, uint64_t address, uint64_t *start)
{
    const Elf64_Phdr *segment = loaded_segment(file, PT_GNU_EH_FRAME);
    uint64_t header = segment ? file->bias + segment->p_vaddr : 0;
    struct cursor table = cursor_at(file, header);
    uint64_t version = read_fixed(&table, 1), section_format = read_fixed(&table, 1),
             count_format = read_fixed(&table, 1);
    if (version != 1 || read_fixed(&table, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return 0;
    read_address(&table, section_format);
    size_t low = 0, high = (uint32_t)read_address(&table, count_format);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table_address(table, 2 * middle, header) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low) return 0;
    *start = table_address(table, 2 * low - 2, header);
    return table_address(table, 2 * low - 1, header);
}

static bool is_plain(const struct call_rule *rule)
{
    const int32_t word = sizeof(uint64_t);
    if (rule->cfa_from_fp || rule->cfa_offset < word || rule->cfa_offset % word) return false;
    return rule->fp_place == FP_UNCHANGED ||
           (rule->fp_place == FP_NEAR_CFA && rule->fp_offset < -word && rule->fp_offset >= -rule->cfa_offset);
}

/* Reads the record for `address` as far as the function's size, which it returns; or 0. */
static uint64_t open_record(const struct loaded_file *file, uint64_t address, uint64_t *start, struct program *program,
                            struct cursor *cursor)
{
    uint64_t record = find_record(file, address, start);
    if (!record) return 0;
    *cursor = record_at(file, record);
    uint64_t distance = read_fixed(cursor, sizeof(uint32_t));
    *program = (struct program){.row.cfa_unknown = true};
    if (!distance || !run_common(program, record_at(file, record + sizeof(uint32_t) - distance))) return 0;
    read_address(cursor, program->address_format);
    return read_address(cursor, program->address_format);
}

uint64_t eh_frame_function_size(const struct loaded_file *file, uint64_t address)
{
    uint64_t start = 0, size = open_record(file, address, &start, &(struct program){0}, &(struct cursor){0});
    return start == address ? size : 0;
}

struct call_rule eh_frame_rule(const struct loaded_file *file, uint64_t address)
{
    const struct call_rule none = {.kind = CALL_RULE_NONE};
    struct program program;
    struct cursor cursor;
    uint64_t start = 0, size = open_record(file, address, &start, &program, &cursor);
    if (!size || address - start >= size) return none;
    if (program.is_signal) return (struct call_rule){.kind = CALL_RULE_SIGNAL};
    if (program.has_augmentation) cursor_take(&cursor, cursor_varint(&cursor));
    program.initial = program.row;
    program.location = start;
    const struct row *row = &program.row;
    if (!run(&program, cursor, address) || row->cfa_unknown || row->fp_unknown || !row->return_known) return none;
    program.row.rule.kind = is_plain(&row->rule) ? CALL_RULE_PLAIN : CALL_RULE_OFFSETS;
    return row->rule;
}
