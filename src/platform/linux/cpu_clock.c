#include "platform/linux/cpu_clock.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/alloc.h"

/* A page of header and one of data. The program keeps samples out, so only notices of throttling come. */
size_t cpu_clock_notices_size(void)
{
    return 2 * (size_t)getpagesize();
}

bool cpu_clock_open(struct cpu_clock *clock, int cpu, int64_t period)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = (uint64_t)period,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
                                         .disabled = 1,
                                         .exclude_idle = 1};
    *clock =
        (struct cpu_clock){.fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)};
    return clock->fd >= 0;
}

void cpu_clock_map_notices(struct cpu_clock *clock)
{
    void *notices = mmap(NULL, cpu_clock_notices_size(), PROT_READ | PROT_WRITE, MAP_SHARED, clock->fd, 0);
    if (notices != MAP_FAILED) clock->notices = notices;
}

void cpu_clock_close(struct cpu_clock *clock)
{
    if (clock->notices) munmap(TAKE(clock->notices), cpu_clock_notices_size());
    cleanup_close(&clock->fd);
}

bool cpu_clock_start(const struct cpu_clock *clock, int program)
{
    return ioctl(clock->fd, PERF_EVENT_IOC_SET_BPF, program) == 0 && ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

void cpu_clock_stop(const struct cpu_clock *clock)
{
    ioctl(clock->fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool cpu_clock_has_advanced(struct cpu_clock *clock)
{
    struct {
        uint64_t count, time_enabled;
    } reading;
    return clock->fd >= 0 && read(clock->fd, &reading, sizeof reading) == sizeof reading &&
           EXCHANGE(clock->time_enabled, reading.time_enabled) != reading.time_enabled;
}

uint64_t cpu_clock_take_throttles(const struct cpu_clock *clock)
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
