/* Usage: embedder LIBPYTHON CODE... After a line of input, loads each library on a thread and runs its code. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *symbol(void *library, const char *name)
{
    void *found = library ? dlsym(library, name) : NULL;
    if (found) return found;
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
}

static void *host_interpreter(void *arguments)
{
    char **pair = arguments;
    void *library = dlopen(pair[0], RTLD_NOW | RTLD_LOCAL);
    ((void (*)(int))symbol(library, "Py_InitializeEx"))(0);
    ((int (*)(const char *, void *))symbol(library, "PyRun_SimpleStringFlags"))(pair[1], NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    enum {
        MOST = 8
    };
    pthread_t threads[MOST];
    int count = 0;
    puts("waiting");
    fflush(stdout);
    getchar();
    for (int i = 1; i + 1 < argc && count < MOST; i += 2)
        pthread_create(&threads[count++], NULL, host_interpreter, argv + i);
    while (count) pthread_join(threads[--count], NULL);
    return 0;
}
