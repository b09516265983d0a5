/* The room in a control group, from copies of the kernel's files. The current folder stands for /proc/PID. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "platform/linux/cgroup.h"
#include "util/alloc.h"

#define V1_MOUNTS                                  \
    "30 25 0:26 / cpu rw - cgroup cgroup rw,cpu\n" \
    "31 25 0:27 / fs rw shared:9 - cgroup cgroup rw,memory\n"
#define V1_NO_LIMIT "9223372036854771712\n"

static int enter_scratch_folder(void **state)
{
    *state = mkdtemp(alloc_string("/tmp/cgroup-XXXXXX"));
    return !*state || chdir(*state) || mkdir("fs", S_IRWXU) || mkdir("fs/pod", S_IRWXU) || mkdir("fs/pod/app", S_IRWXU);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_scratch_folder(void **state)
{
    AUTO_FREE char *folder = *state;
    return chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void assert_room(uint64_t bytes, const char *limit_file)
{
    struct cgroup_room room = cgroup_memory_room(".");
    assert_int_equal(room.bytes, bytes);
    assert_string_equal(room.limit_file, limit_file);
}

static void test_v2_gives_the_least_of_all_ancestors_and_counts_cached_files_as_free(void **state)
{
    (void)state;
    assert_room(UINT64_MAX, "");
    put("mountinfo", "damaged - cgroup2\n31 25 0:27 / fs rw - cgroup2 cgroup2 rw\n");
    put("cgroup", "1:name=systemd:/other\n0::/pod/app\n");
    put("fs/pod/app/memory.max", "max\n");
    put("fs/pod/app/memory.current", "100\n");
    assert_room(UINT64_MAX, "");
    put("fs/pod/app/memory.max", "700\n");
    assert_room(600, "fs/pod/app/memory.max");
    put("fs/pod/memory.max", "1000\n");
    put("fs/pod/memory.current", "900\n");
    put("fs/pod/memory.stat", "anon 600\ninactive_file 200\nactive_file 50\n");
    assert_room(350, "fs/pod/memory.max");
    put("fs/pod/memory.high", "600\n");
    assert_room(0, "fs/pod/memory.high");
}

static void test_v1_gives_the_least_of_all_ancestors(void **state)
{
    (void)state;
    put("mountinfo", V1_MOUNTS);
    put("cgroup", "5:cpu:/other\n4:memory:/pod/app\n0::/\n");
    put("fs/pod/app/memory.limit_in_bytes", V1_NO_LIMIT);
    assert_room(UINT64_MAX, "");
    put("fs/pod/memory.limit_in_bytes", "1000\n");
    put("fs/pod/memory.usage_in_bytes", "900\n");
    put("fs/pod/memory.stat", "cache 0\ninactive_file 0\ntotal_inactive_file 200\ntotal_active_file 50\n");
    assert_room(350, "fs/pod/memory.limit_in_bytes");
}

static void test_a_container_sees_its_own_group_at_the_top(void **state)
{
    (void)state;
    put("mountinfo", "31 25 0:27 /docker/1 fs rw - cgroup cgroup rw,memory\n");
    put("cgroup", "4:memory:/docker/1\n");
    put("fs/memory.limit_in_bytes", V1_NO_LIMIT);
    put("fs/memory.usage_in_bytes", "100\n");
    put("fs/memory.stat", "cache 0\nhierarchical_memory_limit 500\n");
    assert_room(400, "fs/memory.stat");
    put("cgroup", "4:memory:/docker/12\n");
    assert_room(UINT64_MAX, "");

    put("mountinfo", "31 25 0:27 / fs rw - cgroup2 cgroup2 rw\n");
    put("cgroup", "0::/\n");
    put("fs/memory.stat", "anon 0\n");
    put("fs/memory.max", "300\n");
    assert_room(300, "fs/memory.max");
}

#define IN_SCRATCH_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, remove_scratch_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(test_v2_gives_the_least_of_all_ancestors_and_counts_cached_files_as_free),
        IN_SCRATCH_FOLDER(test_v1_gives_the_least_of_all_ancestors),
        IN_SCRATCH_FOLDER(test_a_container_sees_its_own_group_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
