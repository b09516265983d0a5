/* What the ELF ABI says about this CPU. */
#pragma once

/* The e_machine of its files. */
extern const unsigned cpu_elf_machine;

/* The sizes in a PLT. */
extern const struct cpu_stub_table {
    unsigned header_size, stub_sizes[2];
} cpu_stub_table;
