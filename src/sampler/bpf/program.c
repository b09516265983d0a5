#include "sampler/bpf/program.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/clock.h"
#include "sampler/bpf/map_sizes.h"
#include "sampler/bpf/requirements.h"
#include "sampler/engine.h"
#include "util/alloc.h"
#include "util/macros.h"

extern const char embedded_sampler_bpf_o[];
extern const unsigned long embedded_sampler_bpf_o_size;

/* The copy runs with interrupts off, so it gets a budget of bytes a second. */
static uint32_t stack_limit_for(uint32_t rate)
{
    enum {
        BYTES_A_SECOND = 1 << 30
    };
    return MIN(BYTES_A_SECOND / rate, BPF_MOST_STACK_BYTES);
}

static int map_named(const struct program *program, const char *name)
{
    return bpf_object__find_map_fd_by_name(program->object, name);
}

static uint32_t entries_of(const struct program *program, const char *name)
{
    return bpf_map__max_entries(bpf_object__find_map_by_name(program->object, name));
}

static bool open_object(struct program *program, struct map_needs needs, struct error *error)
{
    program->object = bpf_object__open_mem(embedded_sampler_bpf_o, embedded_sampler_bpf_o_size, NULL);
    if (!program->object) return error_set(error, "libbpf cannot open pyprof's program: %m; use --engine ptrace");
    bpf_program__set_autoload(bpf_object__find_program_by_name(program->object, "on_switch"), needs.wall);
    return map_sizes_set(program->object, needs, error);
}

bool program_probe(struct error *error)
{
    CLEANUP(program_deinit) struct program program = {0};
    return requirements_check(error) && open_object(&program, (struct map_needs){0}, error);
}

static bool load(struct program *program, struct error *error)
{
    if (bpf_object__load(program->object) != 0)
        return error_set(error, "the kernel refused the BPF program: %m; PYPROF_BPF_LOG=1 shows why, and --engine "
                                "ptrace does without it");
    program->processes = map_named(program, "processes");
    program->switches = map_named(program, "switches");
    program->ring = map_named(program, "ring");
    void *shared =
        mmap(NULL, sizeof *program->shared, PROT_READ | PROT_WRITE, MAP_SHARED, map_named(program, "shared"), 0);
    if (shared == MAP_FAILED) return error_set(error, "cannot map a BPF map: %m; use --engine ptrace");
    program->shared = shared;
    return true;
}

static bool configure(struct program *program, const struct capture_options *options, struct error *error)
{
    struct bpf_shared *shared = program->shared;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0) return error_set(error, "cannot read /proc/self/ns/pid: %m");
    shared->pid_namespace = (uint32_t) namespace.st_ino;
    shared->sampler = getpid();
    shared->stack_limit = stack_limit_for(options->rate);
    shared->ring_size = entries_of(program, "ring");
    shared->scratch_count = entries_of(program, "scratches");
    shared->native = options->native;
    shared->kernel = options->kernel;
    shared->subprocesses = options->subprocesses;
    shared->thread_names = options->thread_names;
    return true;
}

static bool attach_tracepoints(struct program *program, struct error *error)
{
    for (struct bpf_program *each = NULL; (each = bpf_object__next_program(program->object, each));) {
        if (bpf_program__type(each) != BPF_PROG_TYPE_RAW_TRACEPOINT || !bpf_program__autoload(each)) continue;
        struct bpf_link *link = bpf_program__attach(each);
        if (!link)
            return error_set(error, "cannot attach to %s: %m; use --engine ptrace", bpf_program__section_name(each));
        VEC_PUSH(&program->links, link);
    }
    return true;
}

/*
 * A round period would keep step with the target's own timers, and to re-arm the clock for jitter loses ticks. So the
 * clock runs some percent fast, by an amount drawn for each run, and the program drops the excess at random.
 */
static bool start_clocks(struct program *program, uint32_t rate, struct error *error)
{
    uint16_t chance = (uint16_t)clock_now();
    double kept = 0.93 + 0.03 * chance / UINT16_MAX;
    program->shared->keep_below = (uint32_t)(kept * UINT32_MAX);
    int handler = bpf_program__fd(bpf_object__find_program_by_name(program->object, "on_tick"));
    return clocks_start(&program->clocks, handler, (int64_t)(kept * (double)SECOND / rate), error);
}

bool program_init(struct program *program, const struct capture_options *options, uint32_t cpus, struct error *error)
{
    *program = (struct program){0};
    if (options->rate > ENGINE_BPF_HIGHEST_RATE)
        return error_set(error,
                         "bpf takes at most %d samples a second, since its clocks interrupt every CPU; lower "
                         "--rate",
                         ENGINE_BPF_HIGHEST_RATE);
    struct map_needs needs = {options->rate, cpus, options->idle || options->gil};
    return requirements_check(error) && open_object(program, needs, error) && load(program, error) &&
           configure(program, options, error) && attach_tracepoints(program, error) &&
           start_clocks(program, options->rate, error);
}

void program_stop(struct program *program)
{
    clocks_stop(&program->clocks);
    while (program->links.count) bpf_link__destroy(program->links.items[--program->links.count]);
}

void program_deinit(struct program *program)
{
    program_stop(program);
    clocks_deinit(&program->clocks);
    VEC_FREE(&program->links);
    if (program->shared) munmap(program->shared, sizeof *program->shared);
    bpf_object__close(program->object);
}
