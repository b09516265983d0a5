#include "resolve/origin.h"

#include "platform/process.h"
#include "platform/self.h"
#include "util/alloc.h"

int32_t origin_rank(process_id pid)
{
    /* Slurm's comes last: mpirun's ranks inherit that of the batch script. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        AUTO_FREE char *value = process_variable(pid, variables[i]);
        char *end;
        long rank = value ? strtol(value, &end, 10) : RANK_NONE;
        if (rank >= 0 && rank < INT32_MAX - 1 && end != value) return (int32_t)rank;
    }
    return RANK_NONE;
}

uint32_t origin_add_process(struct profile *profile, process_id pid, uint32_t parent, const char *command)
{
    AUTO_FREE char *host = self_host_name();
    uint32_t id = profile_add_process(profile, pid, parent, profile_command(profile, command));
    profile->processes.items[id].host = profile_string(profile, host);
    profile->processes.items[id].rank = origin_rank(pid);
    return id;
}
