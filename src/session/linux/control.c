#include "session/control.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/self.h"
#include "util/alloc.h"

/* It is in the abstract namespace, and so leaves no file behind. */
static int open_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "pyprof.%d", getpid());
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ready = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
                 bind(fd, (struct sockaddr *)&address, size) == 0;
    return ready ? TAKE_FD(fd) : -1;
}

bool control_open(struct event_source *requests, struct error *error)
{
    process_id child = fork();
    if (child > 0) _exit(0);
    if (child == 0) self_detach("pyprof");
    int fd = child == 0 ? open_socket() : -1;
    if (fd < 0) return error_set(error, "cannot create the control socket: %m");
    *requests = (struct event_source){.kind = EVENT_INPUT, .handle = fd};
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    return read(STDIN_FILENO, &(char){0}, 1) == 1 ||
           error_set(error, "--control is for the Python modules, and none answered");
}

void control_tell(const char *line)
{
    dprintf(STDOUT_FILENO, "%s\n", line);
}

static bool carry_out(struct session *session, const char *request, process_id sender)
{
    bool pauses = strcmp(request, "pause") == 0;
    if (pauses || strcmp(request, "resume") == 0)
        return pauses_set(&session->resolver->pauses, sender, clock_now(), pauses);
    if (strcmp(request, "stop") != 0 || sender != session->capture.status->pid) return false;
    session_stop(session);
    return true;
}

static bool serve_one(int socket, struct session *session)
{
    char request[16] = "";
    struct sockaddr_un sender;
    /* With room for the credentials alone, the kernel hands over no descriptors. */
    _Alignas(struct cmsghdr) char extra[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {
        &sender, sizeof sender, &(struct iovec){request, sizeof request - 1}, 1, extra, sizeof extra, 0};
    if (recvmsg(socket, &message, 0) < 0) return false;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_CREDENTIALS) return true;
    struct ucred credentials;
    memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
    const char *answer = carry_out(session, request, credentials.pid) ? "yes" : "no";
    sendto(socket, answer, strlen(answer), MSG_NOSIGNAL, (struct sockaddr *)&sender, message.msg_namelen);
    return true;
}

void control_serve(const struct event_source *requests, struct session *session)
{
    enum {
        MOST_AT_ONCE = 64
    };
    for (int served = 0; served < MOST_AT_ONCE && serve_one((int)requests->handle, session);) served++;
}
