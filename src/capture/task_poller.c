#include "capture/task_poller.h"

struct task_poller *task_poller_create(const struct engine_context *context)
{
    (void)context;
    return NULL;
}

void task_poller_destroy(struct task_poller *poller)
{
    (void)poller;
}

int64_t task_poller_step(struct task_poller *poller, int64_t now)
{
    (void)poller;
    return now;
}
