#include "resolve/origin.h"

#include <envz.h>
#include <limits.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"

int32_t origin_rank(process_id pid)
{
    /* Slurm's comes last: mpirun's ranks inherit that of the batch script. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    size_t size = 0;
    AUTO_FREE char *environment = proc_read(pid, "environ", &size);
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *value = environment && size ? envz_get(environment, size, variables[i]) : getenv(variables[i]);
        char *end;
        long rank = value ? strtol(value, &end, 10) : RANK_NONE;
        if (rank >= 0 && rank < INT32_MAX - 1 && end != value) return (int32_t)rank;
    }
    return RANK_NONE;
}

uint32_t origin_add_process(struct profile *profile, process_id pid, uint32_t parent, const char *command)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    uint32_t id = profile_add_process(profile, pid, parent, profile_command(profile, command));
    profile->processes.items[id].host = profile_string(profile, host);
    profile->processes.items[id].rank = origin_rank(pid);
    return id;
}
