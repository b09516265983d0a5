#include "platform/linux/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/major.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "platform/linux/descriptor.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"

enum transfer_kind {
    TRANSFER_WRITE,
    TRANSFER_READ,
    TRANSFER_RANDOM,
    TRANSFER_FROM_FILE, /* sendfile and copy_file_range: the source's descriptor, then a pointer to its offset */
    TRANSFER_SPLICE,
    TRANSFER_EVENTS, /* io_getevents: the least and the most, the events, the timeout */
};

enum data_shape {
    SHAPE_NONE,
    SHAPE_BYTES,
    SHAPE_VECTOR,   /* of struct iovec */
    SHAPE_MESSAGE,  /* one struct msghdr */
    SHAPE_MESSAGES, /* of struct mmsghdr */
    SHAPE_EVENTS,
};

/* The last four are positions among the arguments. No flags and no offset are ever first, so there 0 means none. */
struct transfer_rule {
    long number;
    enum transfer_kind kind;
    enum data_shape shape;
    uint8_t data, count, socket_flags, offset;
};

static const struct transfer_rule rules[] = {
    {SYS_write, TRANSFER_WRITE, SHAPE_BYTES, 1, 2, 0, 0},
    {SYS_pwrite64, TRANSFER_WRITE, SHAPE_BYTES, 1, 2, 0, 3},
    {SYS_writev, TRANSFER_WRITE, SHAPE_VECTOR, 1, 2, 0, 0},
    {SYS_pwritev, TRANSFER_WRITE, SHAPE_VECTOR, 1, 2, 0, 3},
    {SYS_pwritev2, TRANSFER_WRITE, SHAPE_VECTOR, 1, 2, 0, 3},
    {SYS_sendto, TRANSFER_WRITE, SHAPE_BYTES, 1, 2, 3, 0},
    {SYS_sendmsg, TRANSFER_WRITE, SHAPE_MESSAGE, 1, 0, 2, 0},
    {SYS_sendmmsg, TRANSFER_WRITE, SHAPE_MESSAGES, 1, 2, 3, 0},
    {SYS_read, TRANSFER_READ, SHAPE_BYTES, 1, 2, 0, 0},
    {SYS_pread64, TRANSFER_READ, SHAPE_BYTES, 1, 2, 0, 3},
    {SYS_readv, TRANSFER_READ, SHAPE_VECTOR, 1, 2, 0, 0},
    {SYS_preadv, TRANSFER_READ, SHAPE_VECTOR, 1, 2, 0, 3},
    {SYS_preadv2, TRANSFER_READ, SHAPE_VECTOR, 1, 2, 0, 3},
    {SYS_recvfrom, TRANSFER_READ, SHAPE_BYTES, 1, 2, 3, 0},
    {SYS_recvmsg, TRANSFER_READ, SHAPE_MESSAGE, 1, 0, 2, 0},
    {SYS_recvmmsg, TRANSFER_READ, SHAPE_MESSAGES, 1, 2, 3, 0},
    {SYS_getrandom, TRANSFER_RANDOM, SHAPE_BYTES, 0, 1, 0, 0},
    {SYS_sendfile, TRANSFER_FROM_FILE, SHAPE_NONE, 1, 3, 0, 0},
    {SYS_copy_file_range, TRANSFER_FROM_FILE, SHAPE_NONE, 0, 4, 0, 0},
    {SYS_splice, TRANSFER_SPLICE, SHAPE_NONE, 0, 4, 0, 0},
    {SYS_io_getevents, TRANSFER_EVENTS, SHAPE_EVENTS, 3, 1, 0, 0},
};

enum {
    LARGEST_TRANSFER = 0x7ffff000, /* the kernel's MAX_RW_COUNT */
    LAST_ARGUMENT = 5,             /* the flags of splice, preadv2 and pwritev2 */
    TIMEOUT_ARGUMENT = 4,          /* of recvmmsg and io_getevents */
};

static const struct transfer_rule *rule_for(long number)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
        if (rules[i].number == number) return &rules[i];
    return NULL;
}

static bool read_whole(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return remote_read(tid, address, buffer, size) == size;
}

static int64_t read_pieces(struct transfer *transfer, pid_t tid, uint64_t address, uint64_t count)
{
    if (!count || count > IOV_MAX) return 0;
    VEC_RESERVE(&transfer->pieces, count);
    if (!read_whole(tid, address, transfer->pieces.items, count * sizeof(struct iovec))) return 0;
    transfer->pieces.count = count;
    int64_t total = 0;
    VEC_EACH (piece, &transfer->pieces) total += (int64_t)MIN(piece->iov_len, LARGEST_TRANSFER);
    return MIN(total, LARGEST_TRANSFER);
}

static int64_t read_message(struct transfer *transfer, pid_t tid, uint64_t address)
{
    struct msghdr message;
    if (!read_whole(tid, address, &message, sizeof message)) return 0;
    /* The kernel has overwritten the size of that buffer, so the rest could lose the descriptors that come with it. */
    if (transfer->rule->kind == TRANSFER_READ && message.msg_control) return 0;
    return read_pieces(transfer, tid, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

static int64_t amount_asked_for(struct transfer *transfer, pid_t tid)
{
    const struct transfer_rule *rule = transfer->rule;
    uint64_t data = transfer->original.arguments[rule->data], count = transfer->original.arguments[rule->count];
    switch (rule->shape) {
    case SHAPE_VECTOR: return read_pieces(transfer, tid, data, (uint32_t)count);
    case SHAPE_MESSAGE: return read_message(transfer, tid, data);
    case SHAPE_MESSAGES: return MIN((uint32_t)count, IOV_MAX);
    default: return (int64_t)MIN(count, LARGEST_TRANSFER);
    }
}

/* Before Linux 5.6, which dropped this setting, /dev/random gives only the entropy that there is. */
static bool random_is_rationed(void)
{
    return access("/proc/sys/kernel/random/read_wakeup_threshold", F_OK) == 0;
}

/* The devices that move any amount, with O_NONBLOCK too. */
static bool is_endless_device(const struct stat *file)
{
    enum {
        ZERO = 5,
        FULL = 7,
        RANDOM = 8,
        URANDOM = 9
    };
    unsigned which = minor(file->st_rdev);
    return S_ISCHR(file->st_mode) && major(file->st_rdev) == MEM_MAJOR &&
           (which == ZERO || which == FULL || which == URANDOM || (which == RANDOM && !random_is_rationed()));
}

static int socket_flags(const struct transfer *transfer)
{
    return transfer->rule->socket_flags ? (int)transfer->original.arguments[transfer->rule->socket_flags] : 0;
}

static bool may_wait(const struct transfer *transfer, const struct descriptor *descriptor)
{
    const struct syscall_request *call = &transfer->original;
    bool takes_flags = call->number == SYS_preadv2 || call->number == SYS_pwritev2;
    return !(takes_flags && call->arguments[LAST_ARGUMENT] & RWF_NOWAIT) && !(socket_flags(transfer) & MSG_DONTWAIT) &&
           descriptor_blocks(descriptor);
}

/* Each of the next functions returns how much the call would have moved, of what was asked for. */

static int64_t amount_to_write(struct transfer *transfer, const struct descriptor *sink, int64_t asked)
{
    /* Its count includes a message that was sent in part, so continuing would skip the rest of that message. */
    if (transfer->rule->shape == SHAPE_MESSAGES && descriptor_is_stream(sink)) return 0;
    if (S_ISSOCK(sink->file.st_mode)) transfer->needless_signal = SIGPIPE;
    if (S_ISREG(sink->file.st_mode)) transfer->needless_signal = SIGXFSZ;
    return is_endless_device(&sink->file) || may_wait(transfer, sink) ? asked : 0;
}

static int64_t amount_to_read(struct transfer *transfer, struct descriptor *source, int64_t asked)
{
    enum {
        HARDWARE_RANDOM = 183
    };
    mode_t mode = source->file.st_mode;
    int flags = socket_flags(transfer);
    if (is_endless_device(&source->file)) return asked;
    if ((!S_ISSOCK(mode) && !S_ISCHR(mode)) || flags & (MSG_OOB | MSG_ERRQUEUE) || !may_wait(transfer, source))
        return 0;
    if (transfer->rule->shape == SHAPE_MESSAGES && descriptor_is_stream(source)) return 0;
    if (transfer->rule->shape == SHAPE_MESSAGES)
        return flags & (MSG_WAITFORONE | MSG_PEEK) || transfer->original.arguments[TIMEOUT_ARGUMENT] ? 0 : asked;
    if (S_ISCHR(mode) && source->file.st_rdev == makedev(MISC_MAJOR, HARDWARE_RANDOM)) return asked;
    if (S_ISSOCK(mode) && !descriptor_is_stream(source)) return 0;
    transfer->peeks = flags & MSG_PEEK;
    int64_t least = flags & MSG_WAITALL ? asked : descriptor_low_water(source);
    return MIN(least, asked);
}

/* A copy into a pipe ends when the pipe is full, and one out of a socket when that is empty. */
static int64_t amount_to_copy(struct transfer *transfer, const struct descriptor *source, int64_t asked)
{
    const struct syscall_request *call = &transfer->original;
    CLEANUP(descriptor_deinit) struct descriptor sink;
    if (!descriptor_init(&sink, source->pid, source->tid, (int)call->arguments[call->number == SYS_sendfile ? 0 : 2]) ||
        S_ISFIFO(sink.file.st_mode) || !amount_to_write(transfer, &sink, asked))
        return 0;
    int64_t left = 0;
    if (transfer->rule->kind == TRANSFER_SPLICE) {
        left = S_ISFIFO(source->file.st_mode) ? descriptor_bytes_in_pipe(source) : 0;
    } else if (S_ISREG(source->file.st_mode)) {
        uint64_t offset_address = call->arguments[transfer->rule->data + 1];
        int64_t offset = offset_address ? 0 : descriptor_position(source);
        if (offset_address && !read_whole(source->tid, offset_address, &offset, sizeof offset)) return 0;
        left = offset >= 0 ? source->file.st_size - offset : 0;
    } else if (is_endless_device(&source->file)) {
        left = asked;
    }
    return transfer->done + MIN(left, asked - transfer->done);
}

static int64_t amount_wanted(struct transfer *transfer, pid_t pid, pid_t tid, int64_t asked)
{
    const struct transfer_rule *rule = transfer->rule;
    const uint64_t *arguments = transfer->original.arguments;
    if (rule->kind == TRANSFER_RANDOM) return arguments[2] & GRND_RANDOM && random_is_rationed() ? 0 : asked;
    if (rule->kind == TRANSFER_EVENTS) return arguments[TIMEOUT_ARGUMENT] ? 0 : asked;

    CLEANUP(descriptor_deinit) struct descriptor descriptor;
    if (!descriptor_init(&descriptor, pid, tid, (int)arguments[rule->shape == SHAPE_NONE ? rule->data : 0])) return 0;
    if (rule->kind == TRANSFER_WRITE) return amount_to_write(transfer, &descriptor, asked);
    if (rule->kind == TRANSFER_READ) return amount_to_read(transfer, &descriptor, asked);
    return amount_to_copy(transfer, &descriptor, asked);
}

static void take_arguments(struct transfer *transfer, const struct cpu_state *state)
{
    for (size_t i = 0; i < ARRAY_LENGTH(state->syscall_arguments); i++)
        transfer->original.arguments[i] = state->syscall_arguments[i];
}

bool transfer_init(struct transfer *transfer, pid_t pid, pid_t tid, struct cpu_state *state)
{
    const struct transfer_rule *rule =
        state->syscall >= 0 && state->syscall_result > 0 ? rule_for(state->syscall) : NULL;
    if (!rule) return false;
    *transfer = (struct transfer){.rule = rule, .original.number = state->syscall, .done = state->syscall_result};
    take_arguments(transfer, state); /* all but the first, which the amount does not depend on */
    int64_t asked = amount_asked_for(transfer, tid);
    if (transfer->done < asked && cpu_recover_call(tid, state)) {
        take_arguments(transfer, state);
        transfer->wanted = amount_wanted(transfer, pid, tid, asked);
    }
    if (transfer->done < transfer->wanted) return true;
    transfer_deinit(transfer);
    return false;
}

void transfer_deinit(struct transfer *transfer)
{
    VEC_FREE(&transfer->pieces);
}

bool transfer_used_up_error(const struct transfer *transfer, long result)
{
    return transfer->rule->kind != TRANSFER_SPLICE &&
           (result == -ECONNRESET || result == -ETIMEDOUT || result == -EHOSTUNREACH || result == -ENETUNREACH);
}

bool transfer_shares_descriptor(const struct transfer *transfer, const struct cpu_state *state)
{
    return rule_for(state->syscall) && state->syscall_arguments[0] == transfer->original.arguments[0];
}

size_t transfer_scratch_size(const struct transfer *transfer)
{
    return transfer->pieces.count ? sizeof(struct msghdr) + transfer->pieces.count * sizeof(struct iovec) : 0;
}

/* Appends the parts of the pieces that are still to be moved, and returns how many there are. */
static size_t put_pieces_left(const struct transfer *transfer, byte_buffer *scratch)
{
    size_t count = 0;
    int64_t start = 0;
    VEC_EACH (piece, &transfer->pieces) {
        int64_t end = start + (int64_t)MIN(piece->iov_len, LARGEST_TRANSFER);
        int64_t from = MAX(start, transfer->done), to = MIN(end, transfer->wanted);
        if (from < to) {
            struct iovec left = {(void *)((uintptr_t)piece->iov_base + (uintptr_t)(from - start)), (size_t)(to - from)};
            bytes_put(scratch, &left, sizeof left);
            count++;
        }
        start = end;
    }
    return count;
}

/* Turns a vectored call into the plain one for its next piece. */
static int64_t ask_for_next_piece(const struct transfer *transfer, struct syscall_request *call)
{
    const struct transfer_rule *rule = transfer->rule;
    byte_buffer pieces = {0};
    const struct iovec next = put_pieces_left(transfer, &pieces) ? *(struct iovec *)pieces.items : (struct iovec){0};
    VEC_FREE(&pieces);
    bool writes = rule->kind == TRANSFER_WRITE, has_offset = rule->offset && call->arguments[rule->offset] != -1UL;
    if (rule->shape == SHAPE_MESSAGE)
        *call = (struct syscall_request){writes ? SYS_sendto : SYS_recvfrom,
                                         {call->arguments[0], [3] = call->arguments[rule->socket_flags]}};
    else if (has_offset)
        call->number = writes ? SYS_pwrite64 : SYS_pread64;
    else
        call->number = writes ? SYS_write : SYS_read;
    call->arguments[1] = (uintptr_t)next.iov_base;
    call->arguments[2] = next.iov_len;
    return (int64_t)next.iov_len;
}

/* The first part has sent or received the address and the ancillary data. */
static void ask_for_pieces_left(const struct transfer *transfer, struct syscall_request *call, uint64_t address,
                                byte_buffer *scratch)
{
    size_t count = put_pieces_left(transfer, scratch);
    if (transfer->rule->shape == SHAPE_VECTOR) {
        call->arguments[transfer->rule->data] = address;
        call->arguments[transfer->rule->count] = count;
    } else {
        call->arguments[transfer->rule->data] = address + scratch->count;
        bytes_put(scratch, &(struct msghdr){.msg_iov = (struct iovec *)address, .msg_iovlen = count},
                  sizeof(struct msghdr));
    }
}

struct syscall_request transfer_rest(const struct transfer *transfer, uint64_t address, byte_buffer *scratch,
                                     int64_t *size)
{
    static const size_t item_sizes[] = {
        [SHAPE_BYTES] = 1, [SHAPE_MESSAGES] = sizeof(struct mmsghdr), [SHAPE_EVENTS] = sizeof(struct io_event)};
    const struct transfer_rule *rule = transfer->rule;
    const uint64_t done = (uint64_t)transfer->done;
    struct syscall_request call = transfer->original;
    uint64_t *arguments = call.arguments;
    *size = transfer->wanted - transfer->done;

    if (rule->offset && arguments[rule->offset] != -1UL) arguments[rule->offset] += done;
    /* These would connect a second time, and send a second notice of completion. */
    if (rule->socket_flags && rule->shape != SHAPE_MESSAGES)
        arguments[rule->socket_flags] &= ~(uint64_t)(MSG_FASTOPEN | MSG_ZEROCOPY);
    if (call.number == SYS_sendto || call.number == SYS_recvfrom) arguments[4] = arguments[5] = 0; /* the address */
    if (rule->kind == TRANSFER_SPLICE)
        arguments[LAST_ARGUMENT] |= SPLICE_F_NONBLOCK; /* another reader may empty the pipe */
    if (rule->kind == TRANSFER_EVENTS) arguments[rule->count + 1] -= done;

    if (!transfer->pieces.count) {
        arguments[rule->data] += done * item_sizes[rule->shape];
        arguments[rule->count] = (uint64_t)*size;
    } else if (address) {
        ask_for_pieces_left(transfer, &call, address, scratch);
    } else {
        *size = ask_for_next_piece(transfer, &call);
    }
    return call;
}
