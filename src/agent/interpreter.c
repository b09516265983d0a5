#include "agent/interpreter.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

static void *_Atomic scope;
static _Atomic unsigned life = 1, watched_life;

void interpreter_locate(const void *code)
{
    Dl_info unused;
    struct link_map *file;
    bool is_library = code && dladdr1(code, &unused, (void **)&file, RTLD_DL_LINKMAP) && *file->l_name;
    scope = is_library ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD) : RTLD_DEFAULT;
}

/* A program that is not position-independent holds the live copy of each variable that it uses from a library. */
void *link_symbol(const char *name)
{
    void *global = dlsym(RTLD_DEFAULT, name);
    void *symbol = global || scope == RTLD_DEFAULT ? global : dlsym(scope, name);
    dlerror();
    return symbol;
}

unsigned interpreter_life(void)
{
    return life;
}

static void end_life(void)
{
    life++;
}

void interpreter_watch_life(void)
{
    INTERPRETER_FUNCTION(int, Py_AtExit, void (*)(void));
    unsigned present = life;
    if (Py_AtExit && atomic_exchange(&watched_life, present) != present) Py_AtExit(end_life);
}
