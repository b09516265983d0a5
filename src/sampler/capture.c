#include "sampler/capture.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/spawn.h"
#include "util/alloc.h"

enum {
    STREAM_CAPACITY = 128 << 20,
    EXIT_PATIENCE_MS = 2000
};

bool capture_init(struct capture *capture, const struct capture_options *options, struct error *error)
{
    void *status = mmap(NULL, sizeof *capture->status, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *capture = (struct capture){.stream = stream_create(STREAM_CAPACITY),
                                .status = alloc_check(status == MAP_FAILED ? NULL : status)};
    capture->status->command_status = -1;

    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    bool spawned = spawn_with_channel(&capture->sampler, &capture->channel, error);
    if (spawned && capture->sampler == 0) {
        sampler_run(options, capture->stream, capture->status, capture->channel);
        _exit(0);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!spawned) capture_deinit(capture);
    return spawned;
}

static void lose_sampler(struct capture *capture, const char *cause)
{
    struct sampler_status *status = capture->status;
    capture->sampler_lost = true;
    if (status->phase == SAMPLER_FINISHED) return;
    error_set(&status->error, "the sampler process %s; the target is unharmed", cause);
    status->end = END_FAILED;
    status->finished_at = clock_now();
    status->phase = SAMPLER_FINISHED;
}

void capture_acknowledge(struct capture *capture)
{
    char bytes[16];
    if (recv(capture->channel, bytes, sizeof bytes, 0) <= 0) lose_sampler(capture, "died");
}

void capture_request_stop(struct capture *capture)
{
    send(capture->channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void capture_abandon(struct capture *capture)
{
    kill(capture->sampler, SIGKILL);
    lose_sampler(capture, "was stuck reading the target, and had to be killed");
}

void capture_deinit(struct capture *capture)
{
    if (capture->sampler) {
        shutdown(capture->channel, SHUT_WR);
        while (!capture->sampler_lost) {
            if (poll(&(struct pollfd){capture->channel, POLLIN, 0}, 1, EXIT_PATIENCE_MS) == 1)
                capture_acknowledge(capture);
            else
                capture_abandon(capture);
        }
        if (!capture->status->outlives_pyprof) waitpid(capture->sampler, NULL, 0);
        close(capture->channel);
    }
    munmap(capture->status, sizeof *capture->status);
    stream_destroy(capture->stream);
}
