#include "unwind/address_space.h"

#include <string.h>

#include "util/alloc.h"

struct module_set {
    VEC(struct module *) all;
    struct map by_key;
};

struct region {
    struct mapping mapping; /* with its module's copy of the path */
    struct module *module;
    uint64_t bias;
};

typedef VEC(struct region) region_list;

struct address_space {
    struct module_set *modules;
    process_id pid;
    struct process_root root;
    region_list regions; /* in order of address */
    struct map sites;    /* from an address in the process */
};

struct module_set *module_set_create(void)
{
    return alloc_zeroed(1, sizeof(struct module_set));
}

void module_set_destroy(struct module_set *modules)
{
    if (!modules) return;
    VEC_EACH (module, &modules->all) module_destroy(*module);
    VEC_FREE(&modules->all);
    map_deinit(&modules->by_key);
    free(modules);
}

/* The path is part of it because the subvolumes of btrfs share a device and repeat inode numbers. */
static uint64_t module_key(const struct mapping *mapping, process_id owner)
{
    uint64_t numbers[] = {mapping->device, mapping->inode, mapping->stamp.file, mapping->stamp.head, (uint64_t)owner};
    return map_hash(mapping->path, strlen(mapping->path), map_hash(numbers, sizeof numbers, 0));
}

static struct module *add_module(struct module_set *modules, uint64_t key, struct module *module)
{
    VEC_PUSH(&modules->all, module);
    map_put_pointer(&modules->by_key, key, module);
    return module;
}

/* A stamp identifies the build. A mapping without one is taken to be of what the file holds now. */
static bool is_outdated(const struct module *module, const struct mapping *mapping)
{
    return module->file && !mapping->stamp.file && !mapping->stamp.head && binary_changed(module->file);
}

/* NULL if the mapping is not of a binary, or of one that has been replaced since. */
static struct module *shared_module(struct address_space *space, const struct mapping *mapping)
{
    uint64_t key = module_key(mapping, 0);
    struct module *module = map_get_pointer(&space->modules->by_key, key);
    if (module && is_outdated(module, mapping)) module = NULL;
    if (module && binary_is_mapped(module->file, space->pid, mapping)) return module;
    struct binary *file = binary_open(space->pid, mapping);
    if (file && !binary_fits_stamp(file, space->pid, mapping)) binary_close(TAKE(file));
    /* A process that has ended cannot be compared with the file. */
    if (module && (!file || binary_is_same(file, module->file))) {
        binary_close(file);
        return module;
    }
    if (file && space->root.is_ours) binary_set_root(file, &space->root);
    return file ? add_module(space->modules, key, module_create(space->pid, mapping->path, file)) : NULL;
}

static struct module *private_module(struct address_space *space, const struct mapping *mapping)
{
    uint64_t key = module_key(mapping, space->pid);
    struct module *module = map_get_pointer(&space->modules->by_key, key);
    return module ? module : add_module(space->modules, key, module_create(space->pid, mapping->path, NULL));
}

static struct region create_region(struct address_space *space, const struct mapping *mapping)
{
    struct region region = {.mapping = *mapping, .module = shared_module(space, mapping)};
    if (!region.module || !binary_bias(region.module->file, mapping, &region.bias))
        region.module = private_module(space, mapping);
    region.mapping.path = region.module->path;
    return region;
}

struct address_space *address_space_create(struct module_set *modules, process_id pid)
{
    struct address_space *space = alloc_zeroed(1, sizeof *space);
    *space = (struct address_space){.modules = modules, .pid = pid};
    return space;
}

void address_space_destroy(struct address_space *space)
{
    if (!space) return;
    VEC_FREE(&space->regions);
    map_deinit(&space->sites);
    free(space);
}

void address_space_set_root(struct address_space *space, const struct process_root *root)
{
    space->root = *root;
}

static const struct region *find_region(const struct address_space *space, uint64_t address)
{
    size_t below = VEC_COUNT_LEADING(region, &space->regions, region->mapping.start <= address);
    return below && address < space->regions.items[below - 1].mapping.end ? &space->regions.items[below - 1] : NULL;
}

void address_space_update(struct address_space *space, const struct maps *maps)
{
    region_list regions = {0};
    size_t kept = 0;
    VEC_EACH (mapping, &maps->mappings) {
        if (!mapping->executable) continue;
        const struct region *old = find_region(space, mapping->start);
        bool is_same = old && maps_same(&old->mapping, mapping) && !is_outdated(old->module, mapping);
        VEC_PUSH(&regions, is_same ? *old : create_region(space, mapping));
        kept += is_same;
    }
    if (kept < space->regions.count) map_clear(&space->sites);
    VEC_FREE(&space->regions);
    space->regions = regions;
}

static struct site *module_site(struct module *module, uint64_t address)
{
    struct site_cache *cache = map_get_pointer(&module->sites, address);
    if (cache) return &cache->site;
    cache = arena_alloc(&module->storage, sizeof *cache);
    cache->site = (struct site){.module = module, .address = address};
    map_put_pointer(&module->sites, address, cache);
    return &cache->site;
}

struct site *address_space_site(struct address_space *space, uint64_t address)
{
    struct site *site = map_get_pointer(&space->sites, address);
    if (site) return site;
    const struct region *region = find_region(space, address);
    if (!region) return NULL;
    struct binary *file = region->module->file;
    if (file) binary_follow_mapping(file, space->pid, &region->mapping);
    if (file && !map_get(&region->module->sites, address - region->bias) && !binary_revision(file)) return NULL;
    site = module_site(region->module, address - region->bias);
    map_put_pointer(&space->sites, address, site);
    return site;
}
