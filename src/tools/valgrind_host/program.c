#include "tools/valgrind_host/program.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "util/alloc.h"
#include "util/macros.h"

enum {
    READ_SIZE = 256 * 1024,
    WORD = sizeof(uint64_t)
};

struct program *program_create(int connection, pid_t pid)
{
    struct program *program = alloc_zeroed(1, sizeof *program);
    *program = (struct program){.pid = pid, .connection = {.kind = EVENT_INPUT, .handle = connection}, .view.pid = pid};
    return program;
}

void program_destroy(struct program *program)
{
    events_close(&program->connection);
    names_view_deinit(&program->view);
    VEC_FREE(&program->input);
    free(program->command);
    free(program);
}

/* The tool has read every earlier answer, so the socket has room. If the tool was killed, the next read shows that. */
static bool answer(const struct program *program, const void *bytes, size_t size)
{
    send((int)program->connection.handle, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return true;
}

static bool take_hello(struct program *program, const struct record *record)
{
    const struct record_process *process = (const void *)record->body;
    if (record->type != TOOL_HELLO || record->size < sizeof *process) return false;
    program->own_pid = process->pid;
    program->parent = process->parent;
    program->command = alloc_check(strndup((const char *)(process + 1), record->size - sizeof *process));
    return true;
}

static bool is_large_enough(const struct record *record)
{
    static const uint32_t sizes[TOOL_MODE_RECORDS] = {
        [TOOL_ASK_FUNCTION] = sizeof(struct tool_function_question),
        [TOOL_ASK_RUNTIME] = WORD,
        [TOOL_ASK_LINE] = sizeof(struct snapshot_entry),
        [TOOL_ENTERED] = WORD,
    };
    return record->type >= TOOL_MODE_RECORDS || record->size >= sizes[record->type];
}

static bool take(struct program *program, struct names *names, struct receiver *receiver, const struct record *record)
{
    if (!program->command) {
        sources_add_process(&names->sources, program->pid, NULL, NULL);
        return take_hello(program, record);
    }
    sources_refresh_process(&names->sources, program->pid);
    if (!is_large_enough(record)) return false;
    program->is_complete = record->type == TOOL_FLUSHED || record->type == TOOL_EXEC;
    program->is_at_exec = record->type == TOOL_EXEC;
    union {
        struct tool_function function;
        struct tool_runtime runtime;
        struct tool_code code;
        uint32_t frame;
    } reply;
    switch (record->type) {
    case TOOL_ASK_FUNCTION:
        reply.function = names_function(names, &program->view, (const void *)record->body);
        return answer(program, &reply, sizeof reply.function);
    case TOOL_ASK_RUNTIME:
        reply.runtime = names_runtime(names, &program->view, record->body[0]);
        return answer(program, &reply, sizeof reply.runtime);
    case TOOL_ASK_CODE:
        return names_code(names, &program->view, record, &reply.code) && answer(program, &reply, sizeof reply.code);
    case TOOL_ASK_LINE:
        return names_line(names, program->pid, (const void *)record->body, &reply.frame) &&
               answer(program, &reply, sizeof reply.frame);
    case TOOL_ENTERED: program->entered |= (uint32_t)record->body[0]; return true;
    case TOOL_UNDECODED: program->met_unknown_instruction = true; return true;
    case TOOL_FAULT: program->met_fault = true; return true;
    case TOOL_FLUSHED:
    case TOOL_EXEC: return true;
    default: return record->type >= TOOL_MODE_RECORDS && receiver->take(receiver, program, record);
    }
}

static bool take_whole_records(struct program *program, struct names *names, struct receiver *receiver)
{
    size_t used = 0;
    while (program->input_size - used >= sizeof(struct record)) {
        const struct record *record = (const struct record *)(program->input.items + used / WORD);
        if (record->size > TOOL_LARGEST_RECORD) return false;
        size_t size = sizeof *record + ROUND_UP((size_t)record->size, WORD);
        if (program->input_size - used < size) break;
        if (!take(program, names, receiver, record)) return false;
        used += size;
    }
    program->input_size -= used;
    if (used) memmove(program->input.items, program->input.items + used / WORD, program->input_size);
    return true;
}

bool program_serve(struct program *program, struct names *names, struct receiver *receiver)
{
    VEC_RESERVE(&program->input, (program->input_size + READ_SIZE) / WORD + 1);
    ssize_t size = recv((int)program->connection.handle, (char *)program->input.items + program->input_size, READ_SIZE,
                        MSG_DONTWAIT);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    program->input_size += (size_t)size;
    return take_whole_records(program, names, receiver);
}
