#include "stacks/space.h"

#include "base/clock.h"
#include "base/text.h"
#include "linux/task.h"
#include "stacks/memory_image.h"
#include "stacks/symbols.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"
#define VDSO_PATH "[vdso]"

enum {
    COMPARED_BYTES = 1024
};

/* Some file systems give one inode number in /proc and another to stat. */
static bool is_mapped(int64_t pid, const struct mapping *mapping, int descriptor)
{
    struct stat status;
    if (!mapping->inode || (fstat(descriptor, &status) == 0 && status.st_ino == mapping->inode))
        return true;
    char ours[COMPARED_BYTES];
    char theirs[COMPARED_BYTES];
    /* Two builds can begin with the same code, but not with the same build id. */
    uint64_t header = mapping->extent.start - mapping->offset;
    return pread(descriptor, ours, sizeof(ours), 0) == sizeof(ours) &&
           process_read(pid, header, theirs, sizeof(theirs)) == sizeof(theirs) &&
           memcmp(ours, theirs, sizeof(ours)) == 0;
}

/* A process in a container may mean another file by the same path, and a file may be deleted. */
static struct module *open_file(int64_t pid, const struct mapping *mapping)
{
    struct task_path root = task_path(pid, 0, "root");
    char theirs[PATH_MAX + sizeof(root)];
    snprintf(theirs, sizeof(theirs), "%s%s", root.text, mapping->path);
    char link[64];
    snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->extent.start,
             mapping->extent.end);

    for (int way = 0; way < (mapping->inode ? 4 : 2); way++) {
        struct task_path other = task_path(pid, 0, way == 2 ? link : "exe");
        int descriptor = open_regular(way == 0 ? theirs : way == 1 ? mapping->path : other.text);
        if (descriptor >= 0 && is_mapped(pid, mapping, descriptor))
            return module_adopt(descriptor, mapping->path, way == 1 ? "" : root.text);
        if (descriptor >= 0)
            close(descriptor);
    }
    return NULL;
}

/* By the path and inode that processes know, for the children of one whose file was deleted. */
static int64_t *slot_of(const struct mapping *mapping)
{
    static struct map modules;
    return map_at(&modules, (uintptr_t)mapping->path, mapping->inode);
}

/* With `at_all_costs`, reads it out of the process if there is no file. */
static void find_module(int64_t pid, struct mapping *mapping, bool at_all_costs)
{
    bool is_vdso = !strcmp(mapping->path, VDSO_PATH);
    struct module *module = is_vdso ? NULL : open_file(pid, mapping);
    int64_t *slot = slot_of(mapping);
    struct module *earlier = slot && known(*slot) ? (struct module *)*slot : NULL;
    /* While a process maps it, its inode cannot have gone to another file. */
    if (!module && earlier && (earlier->users || is_vdso)) {
        module = earlier;
        module->users++;
    }

    if (!module && at_all_costs) {
        size_t size = 0;
        char *image = is_vdso
                          ? memory_image_of_vdso(&size)
                          : memory_image_read(pid, mapping->extent.start, mapping->offset, &size);
        module = module_adopt_image(image, size, mapping->path);
    }
    if (slot && module)
        *slot = (int64_t)module;
    mapping->module = module;
}

static void place(const struct space *space, struct mapping *mapping)
{
    if (!mapping->module)
        find_module(space->pid, mapping, true);
    struct module *module = mapping->module;
    /* A JIT may keep its code in a memfd. */
    if (!module || (!module_parse(module) && starts_with(mapping->path, "/memfd:"))) {
        if (module)
            module_release(module);
        *mapping = (struct mapping){mapping->extent};
        return;
    }

    mapping->placed = true;
    mapping->bias = mapping->extent.start - mapping->offset;
    uint64_t end = mapping->offset + (mapping->extent.end - mapping->extent.start);
    FOR_EACH(segment, &module->segments) {
        if ((segment->p_flags & PF_X) && segment->p_offset < end &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            mapping->bias += segment->p_offset - segment->p_vaddr;
            break;
        }
    }
}

/* NULL for memory that only seems to be a file's. */
static const char *file_path(const char *path)
{
    static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"};
    if (*path != '/')
        return strcmp(path, VDSO_PATH) == 0 ? VDSO_PATH : NULL;
    for (size_t i = 0; i < COUNT_OF(anonymous); i++) {
        if (starts_with(path, anonymous[i]))
            return NULL;
    }

    char plain[PATH_MAX];
    size_t length = strnlen(path, sizeof(plain) - 1);
    size_t suffix = strlen(DELETED_SUFFIX);
    if (length > suffix && !strcmp(path + length - suffix, DELETED_SUFFIX))
        length -= suffix;
    *(char *)mempcpy(plain, path, length) = '\0';
    return module_text(plain);
}

static bool insert(struct space *space, const struct mapping *mapping)
{
    const struct mapping *before = EXTENT_BEFORE(&space->mappings, mapping->extent.start);
    size_t at = before ? before - space->mappings.items + 1 : 0;
    if (!ARRAY_PUSH(&space->mappings))
        return false;
    struct mapping *items = space->mappings.items;
    memmove(items + at + 1, items + at, (space->mappings.count - 1 - at) * sizeof(*items));
    items[at] = *mapping;
    if (mapping->module)
        mapping->module->users++;
    return true;
}

/* Keeps the parts that stick out, as the kernel does. */
static void unmap(struct space *space, const struct extent *hole)
{
    for (;;) {
        struct mapping *last = (struct mapping *)EXTENT_BEFORE(&space->mappings, hole->end - 1);
        if (!last || last->extent.end <= hole->start)
            return;
        struct mapping old = *last;
        space->mappings.count--;
        memmove(last, last + 1,
                (space->mappings.items + space->mappings.count - last) * sizeof(old));

        struct mapping part = old;
        part.extent.end = hole->start;
        if (old.extent.start < hole->start)
            insert(space, &part);
        part.extent = (struct extent){hole->end, old.extent.end};
        part.offset += hole->end - old.extent.start;
        if (old.extent.end > hole->end)
            insert(space, &part);
        if (old.module)
            module_release(old.module);
    }
}

bool space_map(struct space *space, const struct code_range *range, bool is_news)
{
    struct mapping mapping = {{range->start, range->end}, .path = file_path(range->path)};
    if (mapping.path) {
        mapping.offset = range->offset;
        mapping.inode = range->inode;
    }
    const struct mapping *same = EXTENT_BEFORE(&space->mappings, range->start);
    if (range->start >= range->end ||
        (same && !is_news && !same->is_stale && same->extent.start == range->start &&
         same->extent.end == range->end && same->inode == mapping.inode &&
         same->offset == mapping.offset && (same->inode || same->path == mapping.path)))
        return false;

    /* Now, since the file may be gone by its first sample; but within a share of descriptors. */
    if (mapping.path && module_may_hold_more())
        find_module(space->pid, &mapping, false);
    unmap(space, &mapping.extent);
    insert(space, &mapping);
    if (mapping.module)
        module_release(mapping.module);
    return true;
}

/* What has been unmapped stays until something takes its place: a sample of it may yet come. */
bool space_read(struct space *space, int64_t tid)
{
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool changed = false;
    struct maps maps;
    maps_open(&maps, space->pid, tid);
    for (struct code_range range; maps_next(&maps, &range);)
        changed |= space_map(space, &range, false);

    space->read_ns = clock_now_ns();
    space->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    space->was_futile = !changed;
    return changed;
}

void space_copy(struct space *to, const struct space *from)
{
    FOR_EACH(mapping, &from->mappings)
        insert(to, mapping);
}

void space_clear(struct space *space)
{
    FOR_EACH(mapping, &space->mappings) {
        if (mapping->module)
            module_release(mapping->module);
    }
    ARRAY_FREE(&space->mappings);
    *space = (struct space){.pid = space->pid};
}

struct mapping *space_find(struct space *space, uint64_t address)
{
    struct mapping *mapping = (struct mapping *)EXTENT_BEFORE(&space->mappings, address);
    if (!mapping || address >= mapping->extent.end)
        return NULL;
    if (mapping->path && !mapping->placed)
        place(space, mapping);
    return mapping;
}

/* Reads each one's build id from the process, all in one call. */
bool space_confirm(struct space *space, int64_t tid, struct mapping **mappings, size_t count)
{
    struct build_id found[CONFIRMED_LIMIT];
    struct iovec ours[CONFIRMED_LIMIT];
    struct iovec theirs[CONFIRMED_LIMIT];
    assert(count <= CONFIRMED_LIMIT);
    for (size_t i = 0; i < count; i++) {
        const struct module *module = mappings[i]->module;
        ours[i] = (struct iovec){found[i].bytes, module->build_id.size};
        theirs[i] = (struct iovec){(void *)(mappings[i]->bias + module->build_id_address),
                                   module->build_id.size};
    }
    ssize_t left = process_vm_readv((pid_t)(tid ? tid : space->pid), ours, count, theirs, count, 0);
    if (left < 0 && errno != EFAULT)
        return true;

    for (size_t i = 0; i < count; i++) {
        const struct build_id *id = &mappings[i]->module->build_id;
        left -= (ssize_t)id->size;
        if (left < 0 || memcmp(found[i].bytes, id->bytes, id->size) != 0) {
            mappings[i]->is_stale = true;
            return false;
        }
    }
    return true;
}

/* A file's variables follow its code. */
const char *space_variable(struct space *space, uint64_t address)
{
    const struct mapping *before = EXTENT_BEFORE(&space->mappings, address);
    const struct mapping *code = before ? space_find(space, before->extent.start) : NULL;
    return code && code->module ? symbols_variable(code->module, address - code->bias) : NULL;
}
