/*
 * Unwinding real stacks of this process, against libgcc, since qemu-user has no ptrace. Every instruction of a copy of
 * fixtures/busy.c becomes a breakpoint, so the stack is checked at each one that runs.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#include "../binary/fixture.h"
#include "binary/elf/elf_file.h"
#include "platform/linux/thread_registers.h"
#include "unwind/unwind.h"

#define BREAKPOINT 0xd4200000U
#define WITH_RESTORER 0x04000000

enum {
    DEEPEST = 64
};

/* As in the kernel's vdso. qemu's own is not in any file. */
void return_from_signal(void);
__asm__(".text\n.globl return_from_signal\nnop\nreturn_from_signal: mov x8, 139\nsvc 0");

struct tally {
    size_t stops, wrong, complete, complete_asleep, signed_returns;
};

static struct {
    struct address_space *space;
    struct maps maps;
    struct module *library;
    uint64_t bias;
    struct tally tally;
} run;

struct trail {
    size_t count;
    struct {
        struct site *site;
        uint64_t sp;
    } frames[DEEPEST];
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
    struct trail *trail = argument;
    int interrupted;
    uint64_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (!pc || trail->count == DEEPEST) return _URC_END_OF_STACK;
    if (!trail->count && !interrupted) return _URC_NO_REASON; /* still in the breakpoint's handler */
    trail->frames[trail->count].site = address_space_site(run.space, pc - !interrupted);
    trail->frames[trail->count++].sp = interrupted ? _Unwind_GetGR(context, REGISTER_SP) : _Unwind_GetCFA(context);
    return _URC_NO_REASON;
}

/* The PLT has no unwind records, but it only jumps: so libgcc is shown the entry of a function instead. */
static struct trail ask_libgcc(mcontext_t *stopped)
{
    uint64_t pc = stopped->pc;
    struct address_range table;
    if (binary_stub_table_at(module_file(run.library), pc - run.bias, &table))
        stopped->pc = run.bias + fixture_symbol(run.library, "leaf").start;
    struct trail trail = {0};
    _Unwind_Backtrace(note_frame, &trail);
    stopped->pc = pc;
    trail.frames[0].site = address_space_site(run.space, pc);
    return trail;
}

/* Returns whether the unwind was complete. Whatever it gives must be what libgcc does. */
static bool compare(const struct registers *registers, const struct trail *trail, size_t most_bytes)
{
    uint64_t sp = registers->values[REGISTER_SP], size = maps_find(&run.maps, sp)->end - sp;
    native_stack frames = {0};
    struct stack_copy stack = {(const uint8_t *)sp, size < most_bytes ? size : most_bytes, sp};
    bool complete = unwind_stack(run.space, registers, &stack, &frames) == UNWIND_COMPLETE;
    bool right = frames.count && (complete ? frames.count == trail->count : frames.count <= trail->count);
    for (size_t i = 0; right && i < frames.count; i++)
        right = frames.items[i].site == trail->frames[i].site && frames.items[i].sp == trail->frames[i].sp;
    if (!right) print_error("wrong frames at %#lx\n", registers->values[REGISTER_PC] - run.bias);
    run.tally.wrong += !right;
    VEC_FREE(&frames);
    return complete;
}

static void put_instruction(uint64_t address, uint32_t word)
{
    *(uint32_t *)address = word;
    __builtin___clear_cache((char *)address, (char *)address + sizeof word);
}

/* Only the library's code is interrupted, so anything may be called here. */
static void on_breakpoint(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    mcontext_t *stopped = &((ucontext_t *)context)->uc_mcontext;
    uint64_t address = stopped->pc - run.bias;
    put_instruction(stopped->pc,
                    *(const uint32_t *)elf_file_array(module_file(run.library), address, 1, sizeof(uint32_t)));

    struct trail trail = ask_libgcc(stopped);
    struct registers registers = cpu_saved_state(stopped->regs).registers;
    run.tally.stops++;
    run.tally.signed_returns += registers.values[REGISTER_LINK] != cpu_plain_address(registers.values[REGISTER_LINK]);
    run.tally.complete += compare(&registers, &trail, SIZE_MAX);
    compare(&registers, &trail, run.tally.stops);
    registers.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    run.tally.complete_asleep += compare(&registers, &trail, SIZE_MAX);
}

static void plant_breakpoints(const char *section)
{
    struct address_range code;
    assert_true(binary_section(module_file(run.library), section, &code));
    uint64_t start = (code.start + run.bias) & -(uint64_t)getpagesize();
    assert_int_equal(mprotect((void *)start, code.end + run.bias - start, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    for (uint64_t at = code.start; at < code.end; at += sizeof(uint32_t)) put_instruction(at + run.bias, BREAKPOINT);
}

static void work(int signal)
{
    (void)signal;
    const char *names[] = {"fixed_work", "dynamic_work", "realigned_work", "kernel_work"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        ((void (*)(void))(run.bias + fixture_symbol(run.library, names[i]).start))();
}

struct scene {
    const char *loaded, *shown; /* the library that runs, and the one that the unwinder finds in its place */
    bool in_handler;
    struct tally tally;
};

static void show_instead(const char *loaded, const char *shown)
{
    struct stat before, after;
    assert_int_equal(stat(loaded, &before) | stat(shown, &after), 0);
    VEC_EACH (mapping, &run.maps.mappings)
        if (mapping->inode == before.st_ino) mapping->path = shown, mapping->inode = after.st_ino;
}

static void *play(void *argument)
{
    struct scene *scene = argument;
    AUTO_FREE char *loaded = fixture_path(scene->loaded);
    AUTO_FREE char *shown = fixture_path(scene->shown ? scene->shown : scene->loaded);
    struct link_map *library = dlopen(loaded, RTLD_NOW);
    assert_non_null(library);
    struct module_set *modules = module_set_create();
    run = (__typeof__(run)){address_space_create(modules, getpid()), .library = fixture_open(scene->loaded),
                            .bias = library->l_addr};
    assert_true(maps_read(&run.maps, getpid()));
    show_instead(loaded, shown);
    address_space_update(run.space, &run.maps);

    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = work, .sa_flags = WITH_RESTORER, .sa_restorer = return_from_signal},
              NULL);
    plant_breakpoints(".plt");
    plant_breakpoints(".text");
    scene->in_handler ? (void)raise(SIGUSR1) : work(0);
    scene->tally = run.tally;

    struct cpu_code code = binary_bytes(module_file(run.library), (struct address_range){0, UINT32_MAX});
    for (size_t at = 0; at + sizeof(uint32_t) <= code.size; at += sizeof(uint32_t))
        if (*(uint32_t *)(run.bias + at) == BREAKPOINT)
            put_instruction(run.bias + at, *(const uint32_t *)(code.bytes + at));
    dlclose(library);
    module_destroy(run.library);
    maps_deinit(&run.maps);
    address_space_destroy(run.space);
    module_set_destroy(modules);
    return NULL;
}

static void check_tally(struct tally tally, size_t percent_complete)
{
    print_message("%zu stops, %zu complete, %zu as if asleep\n", tally.stops, tally.complete, tally.complete_asleep);
    assert_true(tally.stops > 200);
    assert_int_equal(tally.wrong, 0);
    assert_true(100 * tally.complete >= percent_complete * tally.stops);
    /* A sleeper does not tell its link register, which leaves, prologues and epilogues need. */
    assert_true(3 * tally.complete_asleep >= tally.stops);
}

static struct tally check_scene(struct scene scene, size_t percent_complete)
{
    play(&scene);
    check_tally(scene.tally, percent_complete);
    return scene.tally;
}

static void every_instruction(void **library)
{
    check_scene((struct scene){.loaded = *library}, 100);
}

static void signed_return_addresses(void **library)
{
    struct tally tally = check_scene((struct scene){.loaded = *library}, 100);
    if (getauxval(AT_HWCAP) & HWCAP_PACA) assert_true(tally.signed_returns > 0);
}

static void signal_handler(void **library)
{
    check_scene((struct scene){.loaded = *library, .in_handler = true}, 100);
}

static void second_thread(void **library)
{
    struct scene scene = {.loaded = *library};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, play, &scene), 0);
    pthread_join(thread, NULL);
    check_tally(scene.tally, 100);
}

static void without_unwind_records(void **library)
{
    AUTO_FREE char *bare = alloc_printf("bare-%s", (char *)*library);
    check_scene((struct scene){.loaded = *library, .shown = bare}, 95);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(every_instruction, "busy-plain.so"),      TEST_WITH(signed_return_addresses, "busy-signed.so"),
        TEST_WITH(signal_handler, "busy-signed.so"),        TEST_WITH(second_thread, "busy-plain.so"),
        TEST_WITH(without_unwind_records, "busy-plain.so"), TEST_WITH(without_unwind_records, "busy-signed.so"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
