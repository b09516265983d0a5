#include "child.h"

#include <libunwind-ptrace.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "binary/module_names.h"
#include "platform/linux/proc.h"
#include "platform/linux/thread_registers.h"
#include "platform/remote_memory.h"

enum {
    STACK_ROOM = 8 << 20
};

static struct cpu_state await_stop(struct child *child)
{
    int status;
    assert_int_equal(waitpid(child->tid, &status, __WALL), child->tid);
    struct cpu_state state;
    assert_true(cpu_read_state(child->tid, &state));
    child->registers = state.registers;
    uint64_t address = state.registers.values[REGISTER_SP] - cpu_red_zone;
    child->stack =
        (struct stack_copy){child->buffer, remote_read(child->pid, address, child->buffer, STACK_ROOM), address};
    return state;
}

static struct cpu_state interrupt(struct child *child)
{
    assert_int_equal(ptrace(PTRACE_INTERRUPT, child->tid, NULL, NULL), 0);
    return await_stop(child);
}

static pid_t launch(const char *build, const char *mode)
{
    char name[64];
    snprintf(name, sizeof name, "busy-%s", build);
    AUTO_FREE char *path = fixture_path(name);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execl(path, path, mode, NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    char ready;
    assert_int_equal(read(ends[0], &ready, 1), 1);
    close(ends[0]);
    return pid;
}

struct child child_start(const char *build, const char *mode)
{
    struct child child = {.pid = launch(build, mode)};
    pid_list threads = {0};
    assert_true(process_list_threads(child.pid, &threads));
    child.tid = VEC_LAST(&threads);
    VEC_FREE(&threads);
    child.buffer = alloc_zeroed(STACK_ROOM, 1);
    assert_int_equal(ptrace(PTRACE_SEIZE, child.tid, NULL, NULL), 0);
    interrupt(&child);

    CLEANUP(maps_deinit) struct maps maps = {0};
    assert_true(maps_read(&maps, child.pid));
    child.modules = module_set_create();
    child.space = address_space_create(child.modules, child.pid);
    address_space_update(child.space, &maps);
    /* libunwind is no oracle in the vdso. Leave at full speed: reading the clock starts over at each timer tick. */
    while (child_is_in_vdso(&child)) child_run(&child, 100);
    return child;
}

void child_end(struct child *child)
{
    kill(child->pid, SIGKILL);
    if (child->tid != child->pid) waitpid(child->tid, NULL, __WALL);
    waitpid(child->pid, NULL, 0);
    address_space_destroy(child->space);
    module_set_destroy(child->modules);
    free(child->buffer);
}

void child_step(struct child *child)
{
    assert_int_equal(ptrace(PTRACE_SINGLESTEP, child->tid, NULL, NULL), 0);
    await_stop(child);
}

static struct cpu_state run_for(struct child *child, unsigned microseconds)
{
    assert_int_equal(ptrace(PTRACE_CONT, child->tid, NULL, NULL), 0);
    usleep(microseconds);
    return interrupt(child);
}

void child_run(struct child *child, unsigned microseconds)
{
    run_for(child, microseconds);
}

void child_run_until_asleep(struct child *child)
{
    while (run_for(child, 1000).syscall != SYS_pause) continue;
}

enum unwind_result child_unwind(struct child *child, native_stack *frames)
{
    return unwind_stack(child->space, &child->registers, &child->stack, frames);
}

enum unwind_result child_unwind_as_asleep(struct child *child, native_stack *frames)
{
    struct registers registers = {.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC)};
    registers.values[REGISTER_SP] = child->registers.values[REGISTER_SP];
    registers.values[REGISTER_PC] = child->registers.values[REGISTER_PC];
    struct stack_copy stack = {child->stack.bytes + cpu_red_zone, child->stack.size - cpu_red_zone,
                               registers.values[REGISTER_SP]};
    return unwind_stack(child->space, &registers, &stack, frames);
}

bool child_is_in_vdso(const struct child *child)
{
    struct site *site = address_space_site(child->space, child->registers.values[REGISTER_PC]);
    return strcmp(module_path(site->module), "[vdso]") == 0;
}

static void check_frame(struct child *child, const struct native_frame *frame, unw_cursor_t *cursor, bool interrupted)
{
    unw_word_t pc, sp;
    unw_get_reg(cursor, UNW_REG_IP, &pc);
    unw_get_reg(cursor, UNW_REG_SP, &sp);
    assert_int_equal(frame->sp, sp);
    assert_ptr_equal(frame->site, address_space_site(child->space, pc - !interrupted));
}

void child_check(struct child *child, const native_stack *frames, bool whole)
{
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    void *context = _UPT_create(child->tid);
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, space, context), 0);
    assert_true(frames->count > 0);
    for (size_t i = 0; i < frames->count; i++) {
        if (i) assert_true(unw_step(&cursor) > 0);
        if (i) assert_int_equal(frames->items[i - 1].cfa, frames->items[i].sp);
        check_frame(child, &frames->items[i], &cursor, i == 0 || unw_is_signal_frame(&cursor) > 0);
    }
    if (whole) assert_int_equal(unw_step(&cursor), 0);
    _UPT_destroy(context);
    unw_destroy_addr_space(space);
}

char *child_names(const native_stack *frames)
{
    char *names = alloc_string("");
    VEC_EACH (frame, frames) {
        const char *name = module_symbol(frame->site->module, frame->site->address);
        if (name && strcmp(name, "main") == 0) break;
        free(EXCHANGE(names, alloc_printf("%s %s", name ? name : "?", names)));
    }
    return names;
}
