/* To preload: the machine seems to have 64 CPUs, of which every process may use USABLE. */
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#ifndef USABLE
#define USABLE 64
#endif

long sysconf(int name)
{
    long (*real)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");
    return name == _SC_NPROCESSORS_ONLN ? 64 : real(name);
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    (void)pid;
    CPU_ZERO_S(size, set);
    for (size_t cpu = 0; cpu < USABLE; cpu++) CPU_SET_S(cpu, size, set);
    return 0;
}
