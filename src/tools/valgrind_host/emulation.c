#include "tools/valgrind_host/emulation.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/macros.h"

bool emulation_init(struct emulation *emulation, const struct emulation_options *options, struct error *error)
{
    *emulation = (struct emulation){.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                    .spare_fd = open("/", O_PATH | O_CLOEXEC),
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
    map_deinit(&emulation->admitted);
    map_deinit(&emulation->family);
    names_deinit(&emulation->names);
}

const char *emulation_socket_name(const struct emulation *emulation)
{
    return emulation->address.sun_path + 1;
}

void emulation_expect(struct emulation *emulation, pid_t pid)
{
    map_put(&emulation->family, (uint64_t)pid, true);
}

/* Anyone can connect. A descendant may have become another user. */
static bool is_ours(const struct emulation *emulation, const struct ucred *peer)
{
    long parent;
    return peer->uid == geteuid() || map_get(&emulation->family, (uint64_t)peer->pid) ||
           (proc_status_number(peer->pid, "PPid", &parent) && map_get(&emulation->family, (uint64_t)parent));
}

/* A program waits for its first answer for as long as its connection is not accepted. */
static void turn_away(struct emulation *emulation)
{
    cleanup_close(&emulation->spare_fd);
    int connection = accept4(emulation->listener, NULL, NULL, SOCK_CLOEXEC);
    emulation->outcome.turned_away += connection >= 0;
    cleanup_close(&connection);
    emulation->spare_fd = open("/", O_PATH | O_CLOEXEC);
}

static void admit(struct emulation *emulation)
{
    for (int fd; (fd = accept4(emulation->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        AUTO_CLOSE int connection = fd;
        struct ucred peer;
        socklen_t size = sizeof peer;
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || !is_ours(emulation, &peer)) continue;
        emulation_expect(emulation, peer.pid);
        emulation->followed_execs += map_get(&emulation->admitted, (uint64_t)peer.pid);
        map_put(&emulation->admitted, (uint64_t)peer.pid, true);
        VEC_PUSH(&emulation->programs, program_create(TAKE_FD(connection), peer.pid));
    }
    if (errno == EMFILE || errno == ENFILE) turn_away(emulation);
}

static void dismiss(struct emulation *emulation, struct receiver *receiver, struct program *program, size_t *unsettled)
{
    struct emulation_outcome *outcome = &emulation->outcome;
    if (program->command) {
        receiver->part(receiver, program);
        outcome->programs++;
        outcome->entered |= program->entered;
        outcome->met_unknown_instruction |= program->met_unknown_instruction;
        outcome->met_fault |= program->met_fault;
        emulation->execs += program->is_at_exec && !receiver->has_enough;
        *unsettled += !program->is_settled && !receiver->has_enough;
    }
    program_destroy(program);
}

bool emulation_pump(struct emulation *emulation, struct receiver *receiver, int other_fd, int timeout_ms)
{
    enum {
        OTHER,
        LISTENER,
        PROGRAMS
    };
    size_t count = emulation->programs.count, kept = 0;
    AUTO_FREE struct pollfd *fds = alloc_zeroed(PROGRAMS + count, sizeof *fds);
    fds[OTHER] = (struct pollfd){other_fd, POLLIN, 0};
    fds[LISTENER] = (struct pollfd){emulation->listener, POLLIN, 0};
    for (size_t i = 0; i < count; i++)
        fds[PROGRAMS + i] = (struct pollfd){emulation->programs.items[i]->connection, POLLIN, 0};
    if (poll(fds, PROGRAMS + count, timeout_ms) <= 0) return false;

    for (size_t i = 0; i < count; i++) {
        struct program *program = emulation->programs.items[i];
        if (!fds[PROGRAMS + i].revents || program_serve(program, &emulation->names, receiver))
            emulation->programs.items[kept++] = program;
        else
            dismiss(emulation, receiver, program, &emulation->outcome.killed);
    }
    emulation->programs.count = kept;
    if (fds[LISTENER].revents) admit(emulation);
    return fds[OTHER].revents;
}

void emulation_close(struct emulation *emulation, struct receiver *receiver)
{
    cleanup_close(&emulation->listener);
    VEC_EACH (program, &emulation->programs) dismiss(emulation, receiver, *program, &emulation->outcome.unfinished);
    emulation->programs.count = 0;
}

size_t emulation_unfollowed(const struct emulation *emulation)
{
    return emulation->execs - MIN(emulation->followed_execs, emulation->execs);
}
