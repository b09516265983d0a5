#include "platform/helper.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/linux/spawn.h"
#include "util/alloc.h"

int main(int argc, char **argv);

/* The helper's argv[0]. Only in a fork is that this very array, and not a copy. */
static const char helper_name[] = "pyprof";

/* The helper's arguments. */
enum {
    ARGUMENT_CHANNEL = 2,
    ARGUMENT_WORDS
};

/* The first message on the channel. -1 stands for none. */
struct handles {
    int memory_fd, memory_segment, file_fd;
};

static void *map_memory(struct handles handles, size_t size)
{
    void *bytes = handles.memory_fd >= 0 ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, handles.memory_fd, 0)
                                         : shmat(handles.memory_segment, NULL, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

/* `ulimit -f` limits a memfd too. System V memory is only the second choice, because its owner can open it by id. */
static void *create_memory(struct handles *handles, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= size)
        handles->memory_fd = memfd_create("helper", MFD_CLOEXEC);
    if (ftruncate(handles->memory_fd, (off_t)size) != 0) {
        cleanup_close(&handles->memory_fd);
        handles->memory_segment = shmget(IPC_PRIVATE, size, SHM_NORESERVE | S_IRUSR | S_IWUSR);
    }
    if (handles->memory_fd < 0 && handles->memory_segment < 0) return NULL;
    void *bytes = map_memory(*handles, size);
    /* The segment stays, and can be attached, until its last user ends. */
    if (handles->memory_segment >= 0) shmctl(handles->memory_segment, IPC_RMID, NULL);
    return bytes;
}

static _Noreturn void execute_self(const struct helper_options *options, struct handles handles, int channel)
{
    VEC(char *) argv = {0};
    VEC_PUSH(&argv, (char *)helper_name);
    VEC_PUSH(&argv, (char *)options->argument);
    VEC_PUSH(&argv, alloc_printf("%d", channel));
    for (char *const *word = options->words; word && *word; word++) VEC_PUSH(&argv, *word);
    VEC_PUSH(&argv, NULL);
    fcntl(channel, F_SETFD, 0);
    fcntl(handles.memory_fd, F_SETFD, 0);
    fcntl(handles.file_fd, F_SETFD, 0);
    /*
     * The link leads to the running executable even if that was replaced or deleted. qemu-user and Valgrind correct it
     * for open(). But after `ld.so pyprof` it leads to the loader, and then AT_BASE is 0.
     */
    bool executes = !options->is_brief && getauxval(AT_BASE) && !getauxval(AT_SECURE);
    int self = executes ? open("/proc/self/exe", O_PATH | O_CLOEXEC) : -1;
    if (self >= 0) fexecve(self, argv.items, environ);
    /* Without an exec, or where it is refused, this fork does the same work. */
    _exit(main((int)argv.count - 1, argv.items));
}

bool helper_start(struct helper *helper, struct helper_options options, struct error *error)
{
    struct handles handles = {-1, -1, options.file ? fileno(options.file) : -1};
    signal(SIGCHLD, SIG_DFL); /* or the helper's id could be reused before helper_deinit() */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    *helper = (struct helper){.options = options, .shared = create_memory(&handles, options.shared_size)};
    AUTO_CLOSE int memory_fd = handles.memory_fd;
    int channel = -1;
    bool started = helper->shared ? spawn_with_channel(&helper->pid, &channel, error)
                                  : error_set(error, "cannot create shared memory: %m; check `ulimit -a`");
    if (started && helper->pid == 0) execute_self(&options, handles, channel);
    sigprocmask(SIG_SETMASK, &before, NULL);
    helper->channel = (struct event_source){.kind = EVENT_INPUT, .handle = channel};
    if (started)
        helper_send(helper, &handles, sizeof handles);
    else
        helper_deinit(helper, false);
    return started;
}

void helper_finish_sending(const struct helper *helper)
{
    shutdown((int)helper->channel.handle, SHUT_WR);
}

void helper_kill(const struct helper *helper)
{
    kill(helper->pid, SIGKILL);
}

void helper_deinit(struct helper *helper, bool waits)
{
    if (waits) waitpid(helper->pid, NULL, 0);
    events_close(&helper->channel);
    if (helper->shared) munmap(helper->shared, helper->options.shared_size);
}

bool helper_connect(struct helper *helper, char *const *argv, size_t shared_size)
{
    /* With file capabilities or set-user-id, an exec would let any user supply the channel and the memory. */
    if (getauxval(AT_SECURE) && argv[0] != helper_name) return false;
    int channel = argv[ARGUMENT_CHANNEL] ? (int)strtol(argv[ARGUMENT_CHANNEL], NULL, 10) : -1;
    *helper = (struct helper){.channel = {.kind = EVENT_INPUT, .handle = channel}};
    struct handles handles;
    if (!helper_receive(helper, &handles, sizeof handles)) return false;
    /* A launched command must not inherit them. */
    AUTO_CLOSE int memory_fd = handles.memory_fd;
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    fcntl(handles.file_fd, F_SETFD, FD_CLOEXEC);
    FILE *file = handles.file_fd >= 0 ? alloc_check(fdopen(handles.file_fd, "w")) : NULL;
    helper->options = (struct helper_options){argv[1], shared_size, argv + ARGUMENT_WORDS, file, false};
    helper->shared = map_memory(handles, shared_size);
    return helper->shared != NULL;
}

bool helper_send(const struct helper *helper, const void *bytes, size_t size)
{
    return send((int)helper->channel.handle, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

bool helper_receive(const struct helper *helper, void *bytes, size_t size)
{
    return !size || recv((int)helper->channel.handle, bytes, size, MSG_WAITALL) == (ssize_t)size;
}
