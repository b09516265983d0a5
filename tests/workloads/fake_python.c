/* Has the symbols by which a CPython of the version VERSION is recognised, and waits for its input to end. */
#include <unistd.h>

#ifndef VERSION
#define VERSION 0
#endif

const unsigned long Py_Version = VERSION;
#ifdef PUBLISHES_ZEROS
struct {
    char cookie[8];
    unsigned long version, offsets[512];
} _PyRuntime = {"xdebugpy", VERSION}; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#elif VERSION >= 0x03070000
char _PyRuntime[4096] = "x"; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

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
