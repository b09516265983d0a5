/* Replaces injection.c on a CPU for which platform/linux/context.h cannot make a thread call a function. */
#include "inject/injection.h"
#include "pyprof/registers.h"

uint64_t injection_run(const struct injection_request *request, int memory, int cancel_fd, struct error *error)
{
    (void)request, (void)memory, (void)cancel_fd;
    return error_set(error, "pyprof cannot attach an agent to a running process on " CPU_NAME
                            "; let it launch the program, or use record");
}
