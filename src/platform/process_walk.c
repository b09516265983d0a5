#include "platform/process.h"

enum {
    MOST_PROCESSES = 4096 /* a program can fork faster than it is walked */
};

void process_walk(process_id root, bool (*visit)(void *context, process_id pid), void *context)
{
    pid_list queue = {0};
    VEC_PUSH(&queue, root);
    for (size_t i = 0; i < queue.count && i < MOST_PROCESSES; i++) {
        process_id pid = queue.items[i];
        if (pid == process_own_id()) continue;
        size_t without_children = queue.count;
        process_list_children(pid, &queue);
        if (!visit(context, pid)) queue.count = without_children;
    }
    VEC_FREE(&queue);
}
