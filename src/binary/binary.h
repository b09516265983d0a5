/*
 * An executable or shared library of the target's, whatever its file format. binary/elf implements this header.
 * The file is untrusted: it is never executed, and it may be corrupt or change while it is open. Addresses are the
 * file's own, before loading. Pointers into the file stay valid until it is closed.
 */
#pragma once

#include "arch/cpu.h"
#include "binary/frame_rule.h"
#include "platform/maps.h"
#include "platform/process_root.h"

struct binary;

struct address_range {
    uint64_t start, end;
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return range.start <= address && address < range.end;
}

/*
 * Opens the file behind one of `pid`'s mappings: through the process, else by its path if that is still the same file
 * (the process may have ended), else by rebuilding it from the process's memory. NULL if it is no binary for this CPU.
 */
struct binary *binary_open(process_id pid, const struct mapping *mapping);
/* Accepts NULL. */
void binary_close(struct binary *file);
/* Notes how its process sees the file system, so that debug files and sources can be found after the process ends. */
void binary_remember_process(struct binary *file);
/* The same from an earlier reading, for a process that may have ended already. */
void binary_set_root(struct binary *file, const struct process_root *root);

/* Telling builds apart. A library can be replaced or overwritten while it is mapped, or between two loads. */

/* The stamp of an executable mapping, as it is now. */
struct mapping_stamp binary_stamp(process_id pid, const struct mapping *mapping);
/* Whether a file that was opened for the mapping is still the build that the mapping's stamp stands for. */
bool binary_fits_stamp(const struct binary *file, process_id pid, const struct mapping *mapping);
/* These two compare contents, for files and mappings that are already known to share a path, device and inode. */
bool binary_is_mapped(const struct binary *file, process_id pid, const struct mapping *mapping);
bool binary_is_same(const struct binary *a, const struct binary *b);
/* Whether `head`, the first bytes of some file, has the same segment table and build id as this one. */
bool binary_matches_head(const struct binary *file, const uint8_t *head, size_t size);
/* Whether the file has been written to since it was opened. */
bool binary_changed(const struct binary *file);
/* 0 if another build has overwritten the file. What is read between two equal, non-zero results is the first build. */
uint64_t binary_revision(const struct binary *file);
/* If the open file now has other contents than the process still runs, reads on from the process's copy. */
void binary_follow_mapping(struct binary *file, process_id pid, const struct mapping *mapping);

/* Segments and sections. A file that was rebuilt from memory has no sections. */

/* What to add to an address in the file to get the address in the process, given an executable mapping of it. */
bool binary_bias(const struct binary *file, const struct mapping *mapping, uint64_t *bias);
/* As much of loaded segment number `index` as the file holds. False after the last. */
bool binary_segment(const struct binary *file, size_t index, struct address_range *range, bool *is_code);
bool binary_section(struct binary *file, const char *name, struct address_range *range);

/* The bytes for as much of `range` as the file holds; the size is 0 if it holds none. */
struct cpu_code binary_bytes(struct binary *file, struct address_range range);
/* The same, but into `buffer`, so that they do not stay in memory. */
struct cpu_code binary_copy(const struct binary *file, uint64_t address, uint8_t *buffer, size_t size);
/* The section of read-only data, which holds the string constants. */
struct cpu_code binary_constants(struct binary *file);

uint64_t binary_entry_point(const struct binary *file);
/* Whether the system can start it at its entry point, unlike a library. */
bool binary_is_program(struct binary *file);
bool binary_is_dynamic_loader(struct binary *file);
/* The name by which other files link to this library, or NULL. */
const char *binary_soname(struct binary *file);

/* Symbols. */

/* A symbol that the file defines. The first looks only at exports and is quick; the second reads all symbols. */
bool binary_export(struct binary *file, const char *name, struct address_range *range);
bool binary_symbol(struct binary *file, const char *name, struct address_range *range);
/* Whether the file imports or exports the name. */
bool binary_links_to(struct binary *file, const char *name);

struct symbol {
    struct address_range range;
    const char *name; /* as the linker has it */
    uint32_t unit;    /* tells the source files of local symbols apart; 0 for a global one */
    uint32_t rank;    /* among aliases, the one with the lowest is the name that programmers know */
};

typedef VEC(struct symbol) symbol_list;

/* Appends the symbols of all functions, in the order of the file's tables. */
void binary_list_functions(struct binary *file, symbol_list *symbols);

/* A few instructions through which code calls a function that the loader picks, such as an entry of ELF's PLT. */
struct binary_stub {
    struct address_range range;
    const char *name;  /* of that function; NULL for one of the file's own indirect functions, */
    uint64_t resolver; /* which has only this: the address of the code that picks an implementation */
};

bool binary_stub_at(struct binary *file, uint64_t address, struct binary_stub *stub);
bool binary_stub_table_at(struct binary *file, uint64_t address, struct address_range *table);

/* Unwind records. Each covers one function or one part of it, and stripping keeps them. */

bool binary_unwind_record_at(struct binary *file, uint64_t address, struct address_range *range);
/* Where the code of record number `index` starts. False after the last. */
bool binary_unwind_record_start(struct binary *file, size_t index, uint64_t *start);
/* False if no record covers `address`. A record that cannot be used gives RULE_NONE. */
bool binary_frame_rule(struct binary *file, uint64_t address, struct frame_rule *rule);
/* Applies a RULE_PROGRAM, with the contract of frame_step_take in unwind/frame_step.h. It must not allocate. */
enum step_result binary_run_frame_program(const struct frame_rule *rule, const struct stack_copy *stack,
                                          struct registers *registers, uint64_t *cfa);

/* Debug information, from the file itself or from a separate debug file. */

/* The most that the file can tell about its functions. */
enum binary_detail {
    BINARY_REBUILT, /* exported names only, because it was rebuilt from memory */
    BINARY_EXPORTS, /* exported names only, because it is stripped */
    BINARY_SYMBOLS,
    BINARY_LINES, /* and inlined calls */
};

enum binary_detail binary_detail(struct binary *file);

/* One function that is active at an address. Its strings are unchecked bytes from the file. */
struct native_function {
    const char *name; /* demangled, without parameters or a compiler's suffix such as .cold or .isra.0 */
    const char *file; /* NULL without line information */
    int32_t line;     /* of the address in the innermost function, and of the inlined call in the others */
    int32_t first_line;
};

/*
 * Stores the function at `address` and the calls inlined there, outermost first, and returns how many: 0 if nothing
 * names the code. `symbol` is the outermost one's name, if known. New strings go into `strings`. `capacity` is not 0.
 */
size_t binary_functions_at(struct binary *file, uint64_t address, const char *symbol, struct arena *strings,
                           struct native_function *functions, size_t capacity);
/* Opens a source file that the debug information names, as the file's process sees it. A descriptor, or -1. */
int binary_open_source(struct binary *file, const char *path);
