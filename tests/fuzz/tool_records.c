/* What the Valgrind tool sends, through to the profile of a count. An input is all that one connection carries. */
#include <sys/socket.h>

#include "cpython/code.h"
#include "fuzz.h"
#include "profile/functions.h"
#include "tools/count/counts.h"

enum {
    LARGEST_INPUT = 64 * 1024 /* it must fit the socket's buffer */
};

static void put_record(byte_buffer *out, enum tool_record_type type, const void *body, size_t size)
{
    bytes_put(out, &(struct record){type, (uint32_t)size}, sizeof(struct record));
    bytes_put(out, body, size);
    while (out->count % sizeof(uint64_t)) VEC_PUSH(out, 0);
}

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    static const struct {
        uint64_t key;
        struct code_header header;
        char rest[12];
    } code = {1, {10, LINES_LNOTAB, 4, 4, 4}, "maina.py\2\1\2\1"};
    static const struct tool_node nodes[] = {{.kind = NODE_THREAD, .value = 7},
                                             {.parent = 0, .kind = NODE_NATIVE, .value = 1},
                                             {.parent = 1, .kind = NODE_PYTHON, .value = 0},
                                             {.parent = 0, .kind = NODE_MARKER, .value = NODE_TRUNCATED},
                                             {.parent = 3, .kind = NODE_PYTHON, .value = 1}};
    static const struct tool_cost costs[] = {{0, 5, 2, 1, 0}, {2, 90, 30, 10, 1}, {4, 9, 3, 1, 2}};
    if (number) return false;
    put_record(seed, TOOL_HELLO, "\7\0\0\0\1\0\0\0python", 14);
    put_record(seed, TOOL_ASK_FUNCTION, &(struct tool_function_question){0x1000, true}, 16);
    put_record(seed, TOOL_ASK_RUNTIME, &(uint64_t){0x1000}, sizeof(uint64_t));
    put_record(seed, TOOL_ASK_CODE, &code, sizeof code);
    put_record(seed, TOOL_ASK_LINE, &(struct snapshot_entry){1, 2, ENTRY_FRAME}, sizeof(struct snapshot_entry));
    put_record(seed, TOOL_ENTERED, &(uint64_t){CODE_SCRIPT}, sizeof(uint64_t));
    put_record(seed, TOOL_NODES, nodes, sizeof nodes);
    put_record(seed, TOOL_COSTS, costs, sizeof costs);
    put_record(seed, TOOL_LEFT_OUT, (uint64_t[PHASE_COUNT]){5, 0, 6, 7}, PHASE_COUNT * sizeof(uint64_t));
    put_record(seed, TOOL_FLUSHED, "", 0);
    return true;
}

static void check_sums(const struct profile *profile)
{
    CLEANUP(function_table_deinit) struct function_table table;
    function_table_init(&table, profile, (struct function_options){0});
    uint64_t own = 0;
    VEC_EACH (row, &table.rows) own += row->cost.self[WEIGHT_INSTRUCTIONS];
    FUZZ_CHECK(own == profile_total(profile, WEIGHT_INSTRUCTIONS));
}

void fuzz_run(const uint8_t *data, size_t size)
{
    int ends[2];
    if (size > LARGEST_INPUT) return;
    FUZZ_CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    AUTO_CLOSE int tool = ends[0];
    FUZZ_CHECK(send(tool, data, size, 0) == (ssize_t)size && shutdown(tool, SHUT_WR) == 0);

    const struct emulation_options options = {.only = "a.main"};
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(names_deinit) struct names names;
    CLEANUP(counts_deinit) struct counts counts;
    profile_init(&profile);
    names_init(&names, &options);
    counts_init(&counts, &names, &profile);
    struct program *program = program_create(ends[1], -1);
    while (program_serve(program, &names, &counts.receiver)) continue;
    counts.receiver.finish(&counts.receiver, program);
    program_destroy(program);
    check_sums(&profile);
}
