#include "sampler/bpf/clocks.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"

#define CHECK_GAP (100 * MILLISECOND)
/* A look at one CPU takes some microseconds. This keeps it cheap on a machine with very many. */
#define CHECK_GAP_PER_CPU (2 * MILLISECOND)

/* A page of header and one of data. The program keeps samples out, so only notices of throttling come. */
#define NOTICES_SIZE (2 * (size_t)getpagesize())
#define MOST_NOTICE_BUFFERS ((4 << 20) / NOTICES_SIZE)

struct cpu_clock {
    int fd;                               /* -1 if the CPU is offline */
    struct perf_event_mmap_page *notices; /* without this buffer the clock ticks, but counts no throttles */
    uint64_t time_enabled;                /* as last read */
};

uint64_t clocks_memory(void)
{
    enum {
        MOST_PER_CLOCK = 4096
    };
    uint64_t count = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    return count * MOST_PER_CLOCK + MIN(count, MOST_NOTICE_BUFFERS) * NOTICES_SIZE;
}

static int open_clock(int cpu, int64_t period)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = (uint64_t)period,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
                                         .disabled = 1,
                                         .exclude_idle = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool clocks_probe(void)
{
    AUTO_CLOSE int fd = open_clock(sched_getcpu(), SECOND);
    return fd >= 0;
}

static void close_clock(struct clocks *clocks, struct cpu_clock *clock)
{
    clocks->notice_buffers -= clock->notices != NULL;
    if (clock->notices) munmap(TAKE(clock->notices), NOTICES_SIZE);
    cleanup_close(&clock->fd);
}

/* On failure errno says why: ENODEV if the CPU is offline. */
static bool start_clock(struct clocks *clocks, int cpu)
{
    struct cpu_clock *clock = &clocks->by_cpu[cpu];
    *clock = (struct cpu_clock){.fd = open_clock(cpu, clocks->period)};
    if (clock->fd < 0) return false;
    if (clocks->notice_buffers < MOST_NOTICE_BUFFERS) {
        void *notices = mmap(NULL, NOTICES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, clock->fd, 0);
        if (notices != MAP_FAILED) clock->notices = notices;
    }
    clocks->notice_buffers += clock->notices != NULL;
    return ioctl(clock->fd, PERF_EVENT_IOC_SET_BPF, clocks->program) == 0 &&
           ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool clocks_start(struct clocks *clocks, int program, int64_t period, struct error *error)
{
    int count = libbpf_num_possible_cpus();
    if (count <= 0) return error_set(error, "cannot read /sys/devices/system/cpu/possible; use --engine ptrace");
    *clocks = (struct clocks){
        .by_cpu = alloc_zeroed((size_t)count, sizeof *clocks->by_cpu), .program = program, .period = period};
    while (clocks->cpu_count < count) {
        int cpu = clocks->cpu_count++;
        if (!start_clock(clocks, cpu) && errno != ENODEV)
            return error_set(error, "cannot start a perf clock on CPU %d: %m; use --engine ptrace", cpu);
    }
    return true;
}

void clocks_stop(const struct clocks *clocks)
{
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++)
        if (clocks->by_cpu[cpu].fd >= 0) ioctl(clocks->by_cpu[cpu].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void clocks_deinit(struct clocks *clocks)
{
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++) close_clock(clocks, &clocks->by_cpu[cpu]);
    free(clocks->by_cpu);
}

static bool has_advanced(struct cpu_clock *clock)
{
    struct {
        uint64_t count, time_enabled;
    } reading;
    return clock->fd >= 0 && read(clock->fd, &reading, sizeof reading) == sizeof reading &&
           EXCHANGE(clock->time_enabled, reading.time_enabled) != reading.time_enabled;
}

/*
 * A clock whose CPU goes offline stays stopped when the CPU comes back. The list of online CPUs would not show one
 * that has left and come back since the last check, so each clock is asked whether it still runs.
 */
void clocks_follow_cpus(struct clocks *clocks, int64_t now)
{
    if (now < clocks->next_check) return;
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++) {
        if (has_advanced(&clocks->by_cpu[cpu])) continue;
        close_clock(clocks, &clocks->by_cpu[cpu]);
        start_clock(clocks, cpu);
    }
    clocks->next_check = now + MAX(CHECK_GAP, clocks->cpu_count * CHECK_GAP_PER_CPU);
}

static uint64_t take_throttles(const struct cpu_clock *clock)
{
    struct perf_event_mmap_page *page = clock->notices;
    if (!page) return 0;
    const char *data = (const char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), throttles = 0;
    for (uint64_t tail = page->data_tail; tail < head;) {
        const struct perf_event_header *notice = (const void *)(data + tail % page->data_size);
        throttles += notice->type == PERF_RECORD_THROTTLE;
        tail += notice->size;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
    return throttles;
}

uint64_t clocks_take_throttles(const struct clocks *clocks)
{
    uint64_t throttles = 0;
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++) throttles += take_throttles(&clocks->by_cpu[cpu]);
    return throttles;
}
