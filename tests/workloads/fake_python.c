/* Has the symbols by which a CPython of the version VERSION is recognised, and waits for its input to end. */
#include <unistd.h>

#ifndef VERSION
#define VERSION 0
#endif

const unsigned long Py_Version = VERSION;

void *PyInterpreterState_Head(void);
void *PyInterpreterState_Head(void)
{
    return NULL;
}

int main(void)
{
    char byte;
    return write(1, "\n", 1) != 1 || read(0, &byte, 1) < 0;
}
