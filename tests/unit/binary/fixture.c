#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

char *fixture_path(const char *name)
{
    char *path = alloc_printf("%s/%s", FIXTURES, name);
    if (access(path, R_OK) == 0) return path;
    free(path);
    print_message("The tool that builds %s is not installed.\n", name);
    skip();
    abort();
}

void fixture_copy(const char *name, const char *path)
{
    AUTO_FREE char *original = fixture_path(name);
    AUTO_CLOSE int from = open(original, O_RDONLY);
    AUTO_CLOSE int to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    assert_true(sendfile(to, from, NULL, INT32_MAX) > 0);
}

struct module *fixture_open_path(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return module_create(getpid(), path,
                         binary_open(getpid(), &(struct mapping){.inode = status.st_ino, .path = path}));
}

struct module *fixture_open(const char *name)
{
    AUTO_FREE char *path = fixture_path(name);
    struct module *module = fixture_open_path(path);
    assert_non_null(module_file(module));
    return module;
}

struct address_range fixture_symbol(struct module *module, const char *name)
{
    struct address_range range = {0};
    if (!binary_symbol(module_file(module), name, &range)) fail_msg("%s has no %s", module_path(module), name);
    return range;
}

int fixture_make_folder(void **state)
{
    *state = mkdtemp(alloc_string(FIXTURES "/scratch-XXXXXX"));
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int fixture_remove_folder(void **state)
{
    AUTO_FREE char *folder = *state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

uint64_t fixture_random(uint64_t *seed)
{
    *seed = map_hash(seed, sizeof *seed, 0);
    return *seed;
}
