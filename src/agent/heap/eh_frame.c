#include "agent/heap/eh_frame.h"

#include <dwarf.h>
#include <string.h>

#include "pyprof/registers.h"

enum {
    MOST_REMEMBERED = 8,
    OPCODE_BITS = 0xc0,
    FORMAT_BITS = 0x0f,
};

/* Past its end it reads zeros. */
struct reader {
    const uint8_t *next, *end;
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

static struct reader read_part(struct reader *reader, uint64_t size)
{
    const uint8_t *start = reader->next;
    reader->next = size < (uint64_t)(reader->end - start) ? start + size : reader->end;
    return (struct reader){start, reader->next};
}

static uint64_t read_fixed(struct reader *reader, size_t size)
{
    struct reader part = read_part(reader, size);
    uint64_t value = 0;
    for (unsigned shift = 0; part.next < part.end; shift += 8) value |= (uint64_t)*part.next++ << shift;
    return value;
}

static uint64_t read_number(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint64_t byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
    }
    return value;
}

static uint64_t read_unsigned(struct reader *reader)
{
    return read_number(reader, false);
}

/* In two's complement, where arithmetic cannot overflow. */
static uint64_t read_signed(struct reader *reader)
{
    return read_number(reader, true);
}

/* Without the base that the format adds. */
static uint64_t read_address(struct reader *reader, uint64_t format)
{
    switch (format & FORMAT_BITS) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128: return read_unsigned(reader);
    case DW_EH_PE_udata2:
    case DW_EH_PE_sdata2: return read_fixed(reader, 2);
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4: return read_fixed(reader, 4);
    default: return read_fixed(reader, 8);
    }
}

/* From there to the end of its segment. */
static struct reader reader_at(const struct loaded_file *file, uint64_t address)
{
    static const uint8_t nothing;
    const Elf64_Phdr *segment = loaded_segment_at(file, address);
    if (!segment || !(segment->p_flags & PF_R)) return (struct reader){&nothing, &nothing};
    return (struct reader){(const uint8_t *)address,
                           (const uint8_t *)(file->bias + segment->p_vaddr + segment->p_memsz)};
}

/* What follows a record's length. No linker writes the 64-bit form. */
static struct reader record_at(const struct loaded_file *file, uint64_t address)
{
    struct reader reader = reader_at(file, address);
    uint64_t length = read_fixed(&reader, sizeof(uint32_t));
    return read_part(&reader, length == UINT32_MAX ? 0 : length);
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
static bool read_near_fp(struct reader *reader, bool loaded, int32_t *offset)
{
    struct reader expression = read_part(reader, read_unsigned(reader));
    if (read_fixed(&expression, 1) != DW_OP_breg0 + REGISTER_FP) return false;
    *offset = (int32_t)read_signed(&expression);
    return (!loaded || read_fixed(&expression, 1) == DW_OP_deref) && expression.next == expression.end;
}

static void set_expression(struct row *row, uint64_t number, struct reader *reader, bool is_place)
{
    int32_t offset;
    set_unknown(row, number);
    if (read_near_fp(reader, false, &offset) && is_place)
        restore(row, number, &(struct row){.rule = {.fp_place = FP_NEAR_FP, .fp_offset = offset}});
}

/* The instructions that start with a register's number. */
static bool run_for_register(struct program *program, unsigned opcode, struct reader *reader)
{
    struct row *row = &program->row;
    uint64_t number = read_unsigned(reader);
    switch (opcode) {
    case DW_CFA_offset_extended: set_saved(program, number, read_unsigned(reader)); return true;
    case DW_CFA_offset_extended_sf: set_saved(program, number, read_signed(reader)); return true;
    case DW_CFA_restore_extended: restore(row, number, &program->initial); return true;
    case DW_CFA_same_value: restore(row, number, &(struct row){0}); return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf: read_unsigned(reader); __attribute__((fallthrough));
    case DW_CFA_undefined: set_unknown(row, number); return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: set_expression(row, number, reader, opcode == DW_CFA_expression); return true;
    case DW_CFA_def_cfa: row->rule.cfa_offset = (int32_t)read_unsigned(reader); break;
    case DW_CFA_def_cfa_sf: row->rule.cfa_offset = (int32_t)(read_signed(reader) * program->data_unit); break;
    case DW_CFA_def_cfa_register: break;
    default: return false;
    }
    set_cfa_register(row, number);
    return true;
}

static bool run_instruction(struct program *program, struct reader *reader)
{
    struct row *row = &program->row;
    unsigned opcode = (unsigned)read_fixed(reader, 1), operand = opcode & ~OPCODE_BITS;
    switch (opcode & OPCODE_BITS ? opcode & OPCODE_BITS : opcode) {
    case DW_CFA_nop: break;
    case DW_CFA_GNU_args_size: read_unsigned(reader); break;
    case DW_CFA_advance_loc: program->location += operand * program->code_unit; break;
    case DW_CFA_advance_loc1: program->location += read_fixed(reader, 1) * program->code_unit; break;
    case DW_CFA_advance_loc2: program->location += read_fixed(reader, 2) * program->code_unit; break;
    case DW_CFA_advance_loc4: program->location += read_fixed(reader, 4) * program->code_unit; break;
    case DW_CFA_offset: set_saved(program, operand, read_unsigned(reader)); break;
    case DW_CFA_restore: restore(row, operand, &program->initial); break;
    case DW_CFA_def_cfa_offset: row->rule.cfa_offset = (int32_t)read_unsigned(reader); break;
    case DW_CFA_def_cfa_offset_sf: row->rule.cfa_offset = (int32_t)(read_signed(reader) * program->data_unit); break;
    case DW_CFA_def_cfa_expression:
        row->cfa_unknown = !read_near_fp(reader, true, &row->rule.cfa_offset);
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
    default: return run_for_register(program, opcode, reader);
    }
    return true;
}

static bool run(struct program *program, struct reader reader, uint64_t address)
{
    while (reader.next < reader.end && program->location <= address)
        if (!run_instruction(program, &reader)) return false;
    return true;
}

static bool read_augmentation(struct program *program, struct reader letters, struct reader *reader)
{
    if (letters.next == letters.end) return true;
    if (*letters.next++ != 'z') return false;
    program->has_augmentation = true;
    struct reader data = read_part(reader, read_unsigned(reader));
    for (; letters.next < letters.end; letters.next++) {
        switch (*letters.next) {
        case 'R': program->address_format = (uint8_t)read_fixed(&data, 1); break;
        case 'P': read_address(&data, read_fixed(&data, 1)); break;
        case 'L': read_fixed(&data, 1); break;
        case 'S': program->is_signal = true; break;
        default: return false;
        }
    }
    return true;
}

/* Runs the part that many functions' records have in common. */
static bool run_common(struct program *program, struct reader reader)
{
    read_part(&reader, sizeof(uint32_t));
    uint64_t version = read_fixed(&reader, 1);
    struct reader letters = read_part(&reader, strnlen((const char *)reader.next, (size_t)(reader.end - reader.next)));
    read_part(&reader, 1);
    program->code_unit = read_unsigned(&reader);
    program->data_unit = read_signed(&reader);
    return (version == 1 || version == 3) && read_unsigned(&reader) == REGISTER_PC &&
           read_augmentation(program, letters, &reader) && run(program, reader, UINT64_MAX);
}

/* An entry of the sorted table is two distances from its header: to a function's start, and to its record. */
static uint64_t table_address(struct reader table, size_t index, uint64_t header)
{
    read_part(&table, index * sizeof(int32_t));
    return header + (uint64_t)(int32_t)read_fixed(&table, sizeof(int32_t));
}

/* The record of the last function that starts at or before `address`, or 0. */
static uint64_t find_record(const struct loaded_file *file, uint64_t address, uint64_t *start)
{
    const Elf64_Phdr *segment = loaded_segment(file, PT_GNU_EH_FRAME);
    uint64_t header = segment ? file->bias + segment->p_vaddr : 0;
    struct reader table = reader_at(file, header);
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
                            struct reader *reader)
{
    uint64_t record = find_record(file, address, start);
    if (!record) return 0;
    *reader = record_at(file, record);
    uint64_t distance = read_fixed(reader, sizeof(uint32_t));
    *program = (struct program){.row.cfa_unknown = true};
    if (!distance || !run_common(program, record_at(file, record + sizeof(uint32_t) - distance))) return 0;
    read_address(reader, program->address_format);
    return read_address(reader, program->address_format);
}

uint64_t eh_frame_function_size(const struct loaded_file *file, uint64_t address)
{
    uint64_t start = 0, size = open_record(file, address, &start, &(struct program){0}, &(struct reader){0});
    return start == address ? size : 0;
}

struct call_rule eh_frame_rule(const struct loaded_file *file, uint64_t address)
{
    const struct call_rule none = {.kind = CALL_RULE_NONE};
    struct program program;
    struct reader reader;
    uint64_t start = 0, size = open_record(file, address, &start, &program, &reader);
    if (!size || address - start >= size) return none;
    if (program.is_signal) return (struct call_rule){.kind = CALL_RULE_SIGNAL};
    if (program.has_augmentation) read_part(&reader, read_unsigned(&reader));
    program.initial = program.row;
    program.location = start;
    const struct row *row = &program.row;
    if (!run(&program, reader, address) || row->cfa_unknown || row->fp_unknown || !row->return_known) return none;
    program.row.rule.kind = is_plain(&row->rule) ? CALL_RULE_PLAIN : CALL_RULE_OFFSETS;
    return row->rule;
}
