#include "valgrind/channel.h"

#include <string.h>

#include "util/vec.h"

enum {
    LONGEST_COMMAND = 4096
};

static int connection = -1;

static void disconnect(void)
{
    if (connection >= 0) VG_(close)(connection);
    connection = -1;
}

static void connect_to(const char *name)
{
    struct vki_sockaddr_un address = {.sun_family = VKI_AF_UNIX};
    VG_(strncpy)(address.sun_path + 1, name, sizeof address.sun_path - 2);
    size_t size = offsetof(struct vki_sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);
    SysRes made = SYSCALL(__NR_socket, VKI_AF_UNIX, VKI_SOCK_STREAM, 0, 0);
    if (sr_isError(made)) return;
    connection = VG_(safe_fd)((Int)sr_Res(made));
    if (sr_isError(SYSCALL(__NR_connect, connection, &address, size, 0))) disconnect();
}

/* Packs the program's arguments as util/command_line.h does. Returns the size. */
static size_t pack_command(char packed[LONGEST_COMMAND])
{
    size_t size = 0;
    for (Word i = -1; i < VG_(sizeXA)(VG_(args_for_client)) && size < LONGEST_COMMAND; i++) {
        const char *word = i < 0 ? VG_(args_the_exename) : *(const char **)VG_(indexXA)(VG_(args_for_client), i);
        if (i >= 0) packed[size++] = '\t';
        for (; *word && size < LONGEST_COMMAND; word++)
            packed[size++] = (char)(*word == '\t' || *word == '\n' ? ' ' : *word);
    }
    return size;
}

void channel_open(const char *socket_name, int32_t parent)
{
    disconnect();
    connect_to(socket_name);
    struct record_process process = {VG_(getpid)(), parent};
    char command[LONGEST_COMMAND];
    channel_send_parts(TOOL_HELLO, (struct channel_part){&process, sizeof process},
                       (struct channel_part){command, pack_command(command)});
}

bool channel_is_open(void)
{
    return connection >= 0;
}

static bool transfer(UWord call, void *bytes, size_t size, int flags)
{
    for (size_t done = 0; connection >= 0 && done < size;) {
        SysRes result = SYSCALL(call, connection, (char *)bytes + done, size - done, flags);
        if (sr_isError(result) ? sr_Err(result) != VKI_EINTR : !sr_Res(result)) disconnect();
        if (!sr_isError(result)) done += sr_Res(result);
    }
    return connection >= 0;
}

void channel_send_parts(uint32_t type, struct channel_part head, struct channel_part tail)
{
    static VEC(uint64_t) words;
    size_t size = head.size + tail.size, count = 1 + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    VEC_RESERVE(&words, count);
    struct record *record = (struct record *)words.items;
    *record = (struct record){.type = type, .size = (uint32_t)size};
    memcpy(record->body, head.bytes, head.size);
    if (tail.size) memcpy((char *)record->body + head.size, tail.bytes, tail.size);
    transfer(__NR_sendto, record, count * sizeof(uint64_t), VKI_MSG_NOSIGNAL);
}

void channel_send(uint32_t type, const void *body, size_t size)
{
    channel_send_parts(type, (struct channel_part){body, size}, (struct channel_part){0});
}

bool channel_receive(void *answer, size_t size)
{
    if (transfer(__NR_recvfrom, answer, size, 0)) return true;
    memset(answer, 0, size);
    return false;
}
