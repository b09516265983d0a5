/* platform/self.h, platform/launch.h and platform/access.h: the sampler process, its children and its rights. */
#include "platform/self.h"

#include "machine.h"
#include "platform/access.h"
#include "platform/launch.h"

void self_detach(const char *name)
{
    machine->processes[SAMPLER_ID].title = name;
    machine->processes[SAMPLER_ID].session = SAMPLER_ID;
}

void self_prepare_to_sample(void)
{
}

void self_close_files(void)
{
}

bool self_adopt_orphans(bool adopts)
{
    machine->processes[SAMPLER_ID].adopts_orphans = adopts;
    return true;
}

void self_reap_children(process_id spared)
{
    EACH_PROCESS (child) {
        if (child->parent == SAMPLER_ID && child->is_zombie && child->pid != spared) machine_reap(child);
    }
}

int64_t self_reaped_cpu(void)
{
    return machine->processes[SAMPLER_ID].reaped_cpu;
}

bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *error)
{
    (void)options, (void)error;
    machine_create_first(SAMPLER_ID);
    launch->pid = FIRST_ID;
    return true;
}

bool launch_release(struct launch *launch, const char *name, struct error *error)
{
    (void)launch, (void)error;
    machine_start_first(name);
    return true;
}

int launch_status(const struct launch *launch)
{
    const struct machine_process *command = machine_process(launch->pid);
    return command && command->is_zombie ? command->status : -1;
}

void launch_deinit(struct launch *launch)
{
    if (launch_status(launch) >= 0) machine_reap(&machine->processes[launch->pid]);
}

bool access_check(process_id *pid, struct error *error)
{
    if (!machine_thread(*pid)) return error_set(error, "no process %d", *pid);
    *pid = machine->threads[*pid].pid;
    return true;
}

bool access_check_child(process_id child, struct error *error)
{
    return access_check(&child, error);
}

bool access_check_untraced(process_id pid, struct error *error)
{
    return access_check(&pid, error);
}

bool access_explain_no_python(process_id pid, struct error *error)
{
    return error_set(error, "no Python in process %d", pid);
}
