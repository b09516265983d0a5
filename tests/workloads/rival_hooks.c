/* Another profiler. It sends every library's calls of malloc to itself, and then to what the loader names. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

static void *(*next)(size_t);
long seen;

static void *hook(size_t size)
{
    seen++;
    return next(size);
}

void install(void)
{
    next = dlsym(dlopen("libc.so.6", RTLD_NOW), "malloc");
    for (struct link_map *file = _r_debug.r_map; file; file = file->l_next) {
        size_t tags[DT_NUM] = {0};
        for (Elf64_Dyn *entry = file->l_ld; entry->d_tag; entry++)
            if (entry->d_tag < DT_NUM) tags[entry->d_tag] = entry->d_un.d_val;
        for (size_t i = 0; i < tags[DT_PLTRELSZ] / sizeof(Elf64_Rela); i++) {
            Elf64_Rela *call = (Elf64_Rela *)tags[DT_JMPREL] + i;
            Elf64_Sym *symbol = (Elf64_Sym *)tags[DT_SYMTAB] + ELF64_R_SYM(call->r_info);
            if (strcmp((char *)tags[DT_STRTAB] + symbol->st_name, "malloc") != 0) continue;
            mprotect((void *)((file->l_addr + call->r_offset) & -4096), 4096, PROT_READ | PROT_WRITE);
            *(void **)(file->l_addr + call->r_offset) = hook;
        }
    }
}
