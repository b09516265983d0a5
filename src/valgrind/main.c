/* The tool's options, and the events of the program's life. */
#include <string.h>

#include "util/alloc.h"
#include "valgrind/channel.h"
#include "valgrind/client_memory.h"
#include "valgrind/functions.h"
#include "valgrind/instrument.h"
#include "valgrind/mode.h"
#include "valgrind/phase.h"
#include "valgrind/python.h"

enum {
    FLUSH_PERIOD_MS = 500,
    FLUSH_SHARE = 20, /* flushing takes at most one part in so many of the time */
    USUAL_TRANSLATION_BYTES = 400
};

static const struct mode *const modes[] = {&count_mode, &trace_mode};

const struct mode *mode;
static const char *socket_name;
static int32_t forking_pid;

static const char *value_of(const char *option, const char *name)
{
    return VG_(strncmp)(option, name, strlen(name)) == 0 ? option + strlen(name) : NULL;
}

static bool choose_mode(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(modes); i++)
        if (VG_(strcmp)(name, modes[i]->name) == 0) mode = modes[i];
    return mode != NULL;
}

static Bool take_option(const HChar *option)
{
    if (value_of(option, TOOL_OPTION_MODE)) return choose_mode(value_of(option, TOOL_OPTION_MODE));
    if (value_of(option, TOOL_OPTION_SOCKET))
        socket_name = value_of(option, TOOL_OPTION_SOCKET);
    else if (VG_(strcmp)(option, TOOL_OPTION_LINES) == 0)
        python_tracks_lines = true;
    else if (VG_(strcmp)(option, TOOL_OPTION_WHOLE_PROCESS) == 0)
        phase_options.whole_process = true;
    else if (VG_(strcmp)(option, TOOL_OPTION_ONLY) == 0)
        phase_options.only = true;
    else
        return mode && mode->option && mode->option(option);
    return True;
}

static void print_usage(void)
{
    VG_(printf)("    Only pyprof runs this tool: see `pyprof count --help`.\n");
}

static void start(void)
{
    if (!mode || !socket_name) {
        print_usage();
        VG_(exit)(2);
    }
    channel_open(socket_name, VG_(getppid)());
    if (mode->start) mode->start();
}

static IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *registers,
                        const VexGuestExtents *extents, const VexArchInfo *cpu, IRType guest_word, IRType host_word)
{
    (void)closure, (void)registers, (void)cpu, (void)guest_word, (void)host_word;
    return instrument_block(in, extents->base[0]);
}

static void finish(Int status)
{
    (void)status;
    mode->flush();
    channel_send(TOOL_FLUSHED, "", 0);
}

/* Valgrind would refuse the exec of a set-user-id program that it is to follow. */
static bool is_privileged(uint64_t path)
{
    Bool privileged = False;
    if (client_memory_is_readable(path, 1)) VG_(check_executable)(&privileged, (const HChar *)path, False);
    return privileged;
}

static void before_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count)
{
    (void)thread, (void)count;
    if (number != __NR_execve && number != __NR_execveat) return;
    mode->flush();
    channel_send(TOOL_EXEC, "", 0);
    VG_(clo_trace_children) = channel_is_open() && (number != __NR_execve || !is_privileged(arguments[0]));
}

static void after_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result)
{
    (void)thread, (void)count;
    if (sr_isError(result)) return;
    if (number == __NR_getrandom) python_on_random_bytes(arguments[0], sr_Res(result));
    if (number == __NR_read) python_on_random_bytes(arguments[1], sr_Res(result));
}

static void before_fork(ThreadId thread)
{
    (void)thread;
    forking_pid = VG_(getpid)();
    mode->flush();
}

static void in_child(ThreadId thread)
{
    channel_open(socket_name, forking_pid);
    python_forked(thread);
    mode->forked(thread);
}

static void thread_created(ThreadId creator, ThreadId thread)
{
    python_thread_created(creator, thread);
    if (mode->thread_created) mode->thread_created(thread);
}

static void thread_runs(ThreadId thread, ULong blocks)
{
    (void)blocks;
    python_thread_runs(thread);
    mode->thread_runs(thread);
}

static void thread_stops(ThreadId thread, ULong blocks)
{
    static UInt next_flush = FLUSH_PERIOD_MS;
    (void)thread, (void)blocks;
    UInt now = VG_(read_millisecond_timer)();
    if (now < next_flush) return;
    mode->flush();
    next_flush = now + FLUSH_PERIOD_MS + FLUSH_SHARE * (VG_(read_millisecond_timer)() - now);
}

static void before_signal(ThreadId thread, Int signal, Bool on_own_stack)
{
    if (signal == VKI_SIGSEGV || signal == VKI_SIGBUS || signal == VKI_SIGFPE) channel_send(TOOL_FAULT, "", 0);
    if (on_own_stack && mode->enters_signal_stack) mode->enters_signal_stack(thread);
}

static void mapped(Addr start, SizeT size, Bool readable, Bool writable, Bool executable, ULong debug_information)
{
    (void)readable, (void)writable, (void)debug_information;
    client_memory_invalidate();
    functions_forget(start, size, executable);
    if (mode->mapped) mode->mapped(start, size);
}

static void moved(Addr from, Addr to, SizeT size)
{
    (void)from;
    mapped(to, size, True, True, False, 0);
}

static void protected(Addr start, SizeT size, Bool readable, Bool writable, Bool executable)
{
    (void)writable;
    if (!readable) client_memory_invalidate();
    if (executable) functions_forget(start, size, executable);
}

static void unmapped(Addr start, SizeT size)
{
    (void)start, (void)size;
    client_memory_invalidate();
}

static void track_events(void)
{
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(atfork)(before_fork, NULL, in_child);
    VG_(track_pre_thread_ll_create)(thread_created);
    VG_(track_pre_thread_ll_exit)(python_thread_ended);
    VG_(track_pre_deliver_signal)(before_signal);
    VG_(track_start_client_code)(thread_runs);
    VG_(track_stop_client_code)(thread_stops);
    VG_(track_new_mem_startup)(mapped);
    VG_(track_new_mem_mmap)(mapped);
    VG_(track_copy_mem_remap)(moved);
    VG_(track_change_mem_mprotect)(protected);
    VG_(track_die_mem_munmap)(unmapped);
    VG_(track_die_mem_brk)(unmapped);
}

static void register_tool(void)
{
    VG_(details_name)("pyprof");
    VG_(details_version)(PYPROF_VERSION);
    VG_(details_description)("instructions and memory accesses under Python names");
    VG_(details_copyright_author)("By the authors of pyprof, under GPL-2.0-or-later.");
    VG_(details_bug_reports_to)("the authors of pyprof");
    VG_(details_avg_translation_sizeB)(USUAL_TRANSLATION_BYTES);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(take_option, print_usage, print_usage);
    track_events();

    /* A block must lie in one function, and hold no instruction that may not run. */
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    VG_(clo_vex_control).iropt_register_updates_default = VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(register_tool)

/*
 * The linker puts this in place of the core's reader of symbols and debug information. That is most of Valgrind's
 * start-up time, it gives up on some DWARF 5, and pyprof names addresses itself.
 */
ULong skip_debug_information(void) __asm__("__wrap_vgPlain_di_notify_mmap");
ULong skip_debug_information(void)
{
    return 0;
}
