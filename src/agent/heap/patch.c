#include "agent/heap/patch.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/heap/cpu.h"
#include "agent/heap/loaded_file.h"
#include "util/macros.h"

struct job {
    struct patch *patches;
    size_t count;
    bool undoing;
    uint32_t foreign;
    struct loaded_file program;
};

static uint64_t old_target(const struct job *job, const struct patch *patch)
{
    return job->undoing ? (uintptr_t)patch->hook : patch->original;
}

static uint64_t new_target(const struct job *job, const struct patch *patch)
{
    return job->undoing ? patch->original : (uintptr_t)patch->hook;
}

static struct patch *patch_named(const struct job *job, const char *name)
{
    for (struct patch *patch = job->patches; patch < job->patches + job->count; patch++)
        if (*name == *patch->name && strcmp(name, patch->name) == 0) return patch;
    return NULL;
}

static size_t count_symbols(const struct loaded_file *file)
{
    const uint32_t *classic = loaded_dynamic_table(file, DT_HASH), *table = loaded_dynamic_table(file, DT_GNU_HASH);
    if (!table) return classic ? classic[1] : 0;
    uint32_t bucket_count = table[0], first = table[1], last = 0;
    const uint32_t *buckets = table + 4 + (size_t)2 * table[2], *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++) last = MAX(last, buckets[i]);
    if (last < first) return first;
    while (!(chains[last - first] & 1)) last++;
    return last + 1;
}

/* Files come in search order. dlsym() is no use: it returns a stub in a program that is not position-independent. */
static void find_originals(const struct loaded_file *file, void *context)
{
    struct job *job = context;
    if (!job->program.count) job->program = *file;
    bool lacks_any = false;
    for (size_t i = 0; i < job->count; i++) lacks_any |= !job->patches[i].original;
    const Elf64_Sym *symbols = loaded_dynamic_table(file, DT_SYMTAB);
    const char *names = loaded_dynamic_table(file, DT_STRTAB);
    for (size_t i = lacks_any ? count_symbols(file) : 0; i--;) {
        bool is_function = symbols[i].st_shndx && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC;
        struct patch *patch = is_function ? patch_named(job, names + symbols[i].st_name) : NULL;
        if (patch && !patch->original) patch->original = file->bias + symbols[i].st_value;
    }
}

static void redefine(const struct loaded_file *file, void *context)
{
    struct job *job = context;
    bool defines_any = false;
    for (size_t i = 0; i < job->count; i++) defines_any |= loaded_segment_at(file, job->patches[i].original) != NULL;
    const Elf64_Sym *symbols = loaded_dynamic_table(file, DT_SYMTAB);
    const char *names = loaded_dynamic_table(file, DT_STRTAB);
    for (size_t i = defines_any ? count_symbols(file) : 0; i--;) {
        struct patch *patch = symbols[i].st_shndx ? patch_named(job, names + symbols[i].st_name) : NULL;
        if (patch && file->bias + symbols[i].st_value == old_target(job, patch))
            patch->redefined = loaded_replace(file, (uintptr_t)&symbols[i].st_value, symbols[i].st_value,
                                              new_target(job, patch) - file->bias);
    }
}

/* A target in the same file (lazy binding) or in the program (its stub) ends up at the hook, so is not foreign. */
static void redirect_slot(struct job *job, const struct loaded_file *file, struct patch *patch, uint64_t slot)
{
    uint64_t target = *(const uint64_t *)slot;
    if (target == old_target(job, patch))
        job->foreign += !loaded_replace(file, slot, target, new_target(job, patch));
    else if (target && target != new_target(job, patch) && !loaded_segment_at(file, target) &&
             !loaded_segment_at(&job->program, target))
        job->foreign++;
}

static void redirect_table(struct job *job, const struct loaded_file *file, int64_t tag, int64_t size_tag)
{
    const Elf64_Rela *relocations = loaded_dynamic_table(file, tag);
    const Elf64_Sym *symbols = loaded_dynamic_table(file, DT_SYMTAB);
    const char *names = loaded_dynamic_table(file, DT_STRTAB);
    size_t count = relocations ? loaded_dynamic_value(file, size_tag) / sizeof *relocations : 0;
    for (size_t i = tag == DT_RELA ? loaded_dynamic_value(file, DT_RELACOUNT) : 0; i < count; i++) {
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        uint64_t slot = file->bias + relocations[i].r_offset;
        if (type != CPU_RELOCATION_CALL && type != CPU_RELOCATION_LOAD && type != CPU_RELOCATION_DATA) continue;
        struct patch *patch = patch_named(job, names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
        if (patch && slot % sizeof slot == 0) redirect_slot(job, file, patch, slot);
    }
}

/* What the agent itself allocates is not the program's. */
static void redirect(const struct loaded_file *file, void *job)
{
    if (loaded_segment_at(file, (uintptr_t)redirect)) return;
    redirect_table(job, file, DT_JMPREL, DT_PLTRELSZ);
    redirect_table(job, file, DT_RELA, DT_RELASZ);
}

/*
 * The protection of a file that is being loaded must not be touched. dladdr() waits for a load that is under way, and
 * a later one stores the new addresses, which need no change.
 */
static void switch_over(struct job *job)
{
    loaded_each(redefine, job);
    dladdr(job->patches, &(Dl_info){0});
    loaded_each(redirect, job);
}

const char *patch_apply(struct patch *patches, size_t count, uint32_t *foreign)
{
    struct job job = {.patches = patches, .count = count};
    for (size_t i = 0; i < count; i++) patches[i].redefined = false;
    loaded_each(find_originals, &job);
    switch_over(&job);
    *foreign = job.foreign;
    for (size_t i = 0; i < count; i++) {
        if (patches[i].redefined) continue;
        patch_undo(patches, count);
        return patches[i].name;
    }
    return NULL;
}

void patch_undo(struct patch *patches, size_t count)
{
    switch_over(&(struct job){.patches = patches, .count = count, .undoing = true});
}
