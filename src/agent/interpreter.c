#include "agent/interpreter.h"

#include <dlfcn.h>
#include <link.h>

static void *_Atomic scope;
static _Atomic unsigned generation = 1, tracked_generation;

void interpreter_locate(const void *code)
{
    Dl_info unused;
    struct link_map *file;
    bool is_library = code && dladdr1(code, &unused, (void **)&file, RTLD_DL_LINKMAP) && *file->l_name;
    scope = is_library ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD) : RTLD_DEFAULT;
}

/* Global scope first: a program that is not position-independent has its own live copy of a library's variable. */
void *interpreter_symbol(const char *name)
{
    void *global = dlsym(RTLD_DEFAULT, name);
    void *symbol = global || scope == RTLD_DEFAULT ? global : dlsym(scope, name);
    dlerror();
    return symbol;
}

unsigned interpreter_generation(void)
{
    return generation;
}

static void end_generation(void)
{
    generation++;
}

void interpreter_track_restarts(void)
{
    INTERPRETER_FUNCTION(int, Py_AtExit, void (*)(void));
    unsigned current = generation;
    if (Py_AtExit && atomic_exchange(&tracked_generation, current) != current) Py_AtExit(end_generation);
}
