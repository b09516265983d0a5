#include "tools/valgrind_host/emulation.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "platform/file.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/macros.h"

bool emulation_init(struct emulation *emulation, const struct emulation_options *options, struct error *error)
{
    *emulation = (struct emulation){.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                    .spare_fd = file_reserve_handle(),
                                    .address.sun_family = AF_UNIX};
    names_init(&emulation->names, options);
    /* Given no name, the kernel picks one in the abstract namespace, which leaves no file behind. */
    struct sockaddr *address = (struct sockaddr *)&emulation->address;
    socklen_t size = sizeof emulation->address;
    return (emulation->listener >= 0 && bind(emulation->listener, address, sizeof address->sa_family) == 0 &&
            getsockname(emulation->listener, address, &size) == 0 && listen(emulation->listener, SOMAXCONN) == 0) ||
           error_set(error, "cannot create a socket for the Valgrind tool: %m");
}

void emulation_deinit(struct emulation *emulation)
{
    cleanup_close(&emulation->listener);
    cleanup_close(&emulation->spare_fd);
    VEC_FREE(&emulation->programs);
    map_deinit(&emulation->connected);
    map_deinit(&emulation->allowed);
    names_deinit(&emulation->names);
}

void emulation_expect(struct emulation *emulation, pid_t pid)
{
    map_put(&emulation->allowed, (uint64_t)pid, true);
}

/* Anyone can reach the socket. The user id alone does not decide, because a descendant may have become another user. */
static bool may_connect(const struct emulation *emulation, const struct ucred *peer)
{
    long parent;
    return peer->uid == geteuid() || map_get(&emulation->allowed, (uint64_t)peer->pid) ||
           (proc_status_number(peer->pid, "PPid", &parent) && map_get(&emulation->allowed, (uint64_t)parent));
}

/* A program would wait for ever on a connection that is never accepted. The spare descriptor makes room to close it. */
static void refuse_connection(struct emulation *emulation)
{
    cleanup_close(&emulation->spare_fd);
    int connection = accept4(emulation->listener, NULL, NULL, SOCK_CLOEXEC);
    emulation->outcome.refused += connection >= 0;
    cleanup_close(&connection);
    emulation->spare_fd = file_reserve_handle();
}

static void accept_connections(struct emulation *emulation)
{
    for (int fd; (fd = accept4(emulation->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        AUTO_CLOSE int connection = fd;
        struct ucred peer;
        socklen_t size = sizeof peer;
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || !may_connect(emulation, &peer))
            continue;
        emulation_expect(emulation, peer.pid);
        emulation->followed_execs += map_get(&emulation->connected, (uint64_t)peer.pid);
        map_put(&emulation->connected, (uint64_t)peer.pid, true);
        VEC_PUSH(&emulation->programs, program_create(TAKE_FD(connection), peer.pid));
    }
    if (errno == EMFILE || errno == ENFILE) refuse_connection(emulation);
}

static void disconnect(struct emulation *emulation, struct receiver *receiver, struct program *program,
                       size_t *incomplete)
{
    struct emulation_outcome *outcome = &emulation->outcome;
    if (program->command) {
        receiver->finish(receiver, program);
        outcome->programs++;
        outcome->entered |= program->entered;
        outcome->met_unknown_instruction |= program->met_unknown_instruction;
        outcome->met_fault |= program->met_fault;
        emulation->execs += program->is_at_exec && !receiver->has_enough;
        *incomplete += !program->is_complete && !receiver->has_enough;
    }
    program_destroy(program);
}

void emulation_pump(struct emulation *emulation, struct receiver *receiver, struct event_loop *loop, int64_t deadline)
{
    struct event_source listener = {.kind = EVENT_INPUT, .handle = emulation->listener};
    event_loop_add(loop, &listener);
    VEC_EACH (program, &emulation->programs) event_loop_add(loop, &(*program)->connection);
    event_loop_wait(loop, deadline);

    size_t kept = 0;
    VEC_EACH (program, &emulation->programs) {
        if (!(*program)->connection.ready || program_serve(*program, &emulation->names, receiver))
            emulation->programs.items[kept++] = *program;
        else
            disconnect(emulation, receiver, *program, &emulation->outcome.killed);
    }
    emulation->programs.count = kept;
    if (listener.ready) accept_connections(emulation);
}

void emulation_close(struct emulation *emulation, struct receiver *receiver)
{
    cleanup_close(&emulation->listener);
    VEC_EACH (program, &emulation->programs) disconnect(emulation, receiver, *program, &emulation->outcome.unfinished);
    emulation->programs.count = 0;
}

size_t emulation_unfollowed(const struct emulation *emulation)
{
    return emulation->execs - MIN(emulation->followed_execs, emulation->execs);
}
