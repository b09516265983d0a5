/* Getting at the file behind a mapping, whatever has become of its path. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixture.h"
#include "platform/linux/regular_file.h"
#include "unwind/address_space.h"

/* This process, with a library loaded. */
struct loaded {
    void *handle;
    uint64_t leaf;
    struct maps maps;
    struct module_set *modules;
    struct address_space *space;
};

static struct loaded load(const char *path)
{
    struct loaded loaded = {.handle = dlopen(path, RTLD_NOW), .modules = module_set_create()};
    assert_non_null(loaded.handle);
    loaded.leaf = (uintptr_t)dlsym(loaded.handle, "c_leaf");
    loaded.space = address_space_create(loaded.modules, getpid());
    return loaded;
}

static struct site *site_now(struct loaded *loaded, uint64_t address)
{
    assert_true(maps_read(&loaded->maps, getpid()));
    address_space_update(loaded->space, &loaded->maps);
    return address_space_site(loaded->space, address);
}

static void unload(struct loaded *loaded)
{
    if (loaded->handle) dlclose(loaded->handle);
    maps_deinit(&loaded->maps);
    address_space_destroy(loaded->space);
    module_set_destroy(loaded->modules);
}

/* Without capabilities, /proc/PID/map_files cannot be opened. */
static void use_capabilities(bool use)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    assert_int_equal(syscall(SYS_capget, &header, sets), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) sets[i].effective = use ? sets[i].permitted : 0;
    assert_int_equal(syscall(SYS_capset, &header, sets), 0);
}

static void check_leaf(struct site *site)
{
    assert_non_null(site);
    assert_string_equal(module_symbol(site->module, site->address), "c_leaf");
    assert_int_equal(module_frame_rule(site->module, site->address).kind, RULE_OFFSETS);
    struct address_range range;
    assert_true(binary_export(module_file(site->module), "c_leaf", &range));
    assert_int_equal(range.start, site->address);
    assert_false(binary_export(module_file(site->module), "pthread_create", &range));
    assert_false(binary_export(module_file(site->module), "c_background", &range));
}

static void need_syscall(long number)
{
    if (syscall(number, 0, 0, 0, 0, 0, 0) >= 0 || errno != ENOSYS) return;
    print_message("There is no system call %ld here, as under qemu-user.\n", number);
    skip();
}

static void check_deleted(const char *folder, const char *name, bool privileged, void (*replace)(const char *path))
{
    need_syscall(SYS_process_vm_readv);
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, name);
    fixture_copy(name, path);
    struct loaded loaded = load(path);
    assert_int_equal(unlink(path), 0);
    if (replace) replace(path);
    use_capabilities(privileged);
    struct site *site = site_now(&loaded, loaded.leaf);
    use_capabilities(true);
    check_leaf(site);
    struct address_range text;
    if (!privileged) assert_false(binary_section(module_file(site->module), ".text", &text));
    unload(&loaded);
}

static void deleted_library(void **folder)
{
    check_deleted(*folder, "dwarf5.so", true, NULL);
    check_deleted(*folder, "dwarf5.so", false, NULL);
    check_deleted(*folder, "sysv-hash.so", false, NULL);
}

static void put_fifo(const char *path)
{
    assert_int_equal(mkfifo(path, 0600), 0);
}

static void put_other_file(const char *path)
{
    fixture_copy("busy-plain", path);
}

static void path_leads_elsewhere(void **folder)
{
    check_deleted(*folder, "dwarf4.so", false, put_fifo);
    check_deleted(*folder, "dwarf5.so", false, put_other_file);
}

static void sites_are_shared_and_follow_the_mappings(void **name)
{
    AUTO_FREE char *path = fixture_path(*name);
    struct loaded loaded = load(path);
    struct site *site = site_now(&loaded, loaded.leaf);
    struct address_space *other = address_space_create(loaded.modules, getpid());
    address_space_update(other, &loaded.maps);
    assert_ptr_equal(address_space_site(other, loaded.leaf), site);
    assert_null(address_space_site(other, (uintptr_t)&loaded));
    address_space_destroy(other);

    dlclose(TAKE(loaded.handle));
    assert_null(site_now(&loaded, loaded.leaf));
    check_leaf(site);
    unload(&loaded);
}

static void file_rewritten_in_place_is_a_new_module(void **folder)
{
    AUTO_FREE char *path = alloc_printf("%s/library.so", (char *)*folder);
    fixture_copy("stripped.so", path);
    struct loaded loaded = load(path);
    struct module *old = site_now(&loaded, loaded.leaf)->module;
    dlclose(loaded.handle);
    assert_null(site_now(&loaded, loaded.leaf));

    fixture_copy("dwarf4.so", path);
    loaded.handle = dlopen(path, RTLD_NOW);
    struct site *site = site_now(&loaded, (uintptr_t)dlsym(loaded.handle, "c_leaf"));
    assert_ptr_not_equal(site->module, old);
    check_leaf(site);
    unload(&loaded);
}

static void vdso_comes_from_memory(void **state)
{
    (void)state;
    need_syscall(SYS_process_vm_readv);
    CLEANUP(maps_deinit) struct maps maps = {0};
    assert_true(maps_read(&maps, getpid()));
    struct binary *file = binary_open(getpid(), maps_find(&maps, getauxval(AT_SYSINFO_EHDR)));
    assert_non_null(file);
    struct address_range range;
    assert_true(binary_export(file, "__vdso_time", &range) || binary_export(file, "__kernel_clock_gettime", &range));
    assert_int_equal(binary_bytes(file, range).size, range.end - range.start);
    binary_close(file);
}

static void file_cut_short_while_held(void **folder)
{
    AUTO_FREE char *path = alloc_printf("%s/library.so", (char *)*folder);
    fixture_copy("dwarf4.so", path);
    /* Looking a name up reads the first page, where the code may lie too. */
    struct module *intact = fixture_open("dwarf4.so"), *module = fixture_open_path(path);
    struct address_range leaf = fixture_symbol(intact, "c_leaf");
    module_destroy(intact);
    assert_int_equal(truncate(path, 0), 0);
    assert_int_equal(binary_bytes(module_file(module), leaf).size, 0);
    assert_int_equal(module_frame_rule(module, leaf.start).kind, RULE_NONE);
    struct native_function function;
    if (module_functions(module, leaf.start, &function, 1)) assert_string_equal(function.name, "c_leaf");
    module_destroy(module);
}

static void links_stay_inside_a_root(void **folder)
{
    AUTO_CLOSE int root = open(*folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    assert_int_equal(mkdirat(root, "inside", 0700), 0);
    assert_int_equal(symlinkat("/inside", root, "inward"), 0);
    assert_int_equal(symlinkat(*folder, root, "outward"), 0);
    AUTO_CLOSE int inward = regular_file_locate(root, "inward", true);
    assert_true(inward >= 0);
    assert_int_equal(regular_file_locate(root, "outward/inside", true), -1);
}

#define TEST_IN_FOLDER(function) cmocka_unit_test_setup_teardown(function, fixture_make_folder, fixture_remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(deleted_library),
        TEST_IN_FOLDER(path_leads_elsewhere),
        TEST_WITH(sites_are_shared_and_follow_the_mappings, "dwarf5.so"),
        TEST_IN_FOLDER(file_rewritten_in_place_is_a_new_module),
        cmocka_unit_test(vdso_comes_from_memory),
        TEST_IN_FOLDER(file_cut_short_while_held),
        TEST_IN_FOLDER(links_stay_inside_a_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
