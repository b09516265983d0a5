/* Usage: restarter CODE... Starts the interpreter that it is linked to for each piece of code, and shuts it down. */
#include <stddef.h>

void Py_InitializeEx(int with_signals);
int PyRun_SimpleStringFlags(const char *code, void *flags);
void Py_Finalize(void);

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        Py_InitializeEx(0);
        if (PyRun_SimpleStringFlags(argv[i], NULL) != 0) return 1;
        Py_Finalize();
    }
    return 0;
}
