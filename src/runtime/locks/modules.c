/* Tells the segment of the files that recorded addresses lie in, so they can be named later. */
#include "linux/object.h"
#include "runtime/locks/state.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NOTED_LIMIT = 512
};

static struct noted {
    uintptr_t start;
    uintptr_t end;
} noted[NOTED_LIMIT] LARGE_TABLE;
static size_t noted_count;

void lock_modules_after_fork(void)
{
    noted_count = 0;
}

static bool is_noted(uintptr_t address)
{
    size_t count = ACQUIRE(noted_count);
    for (size_t i = 0; i < count; i++) {
        if (address >= LOAD(noted[i].start) && address < LOAD(noted[i].end))
            return true;
    }
    return false;
}

static size_t read_link(const char *link, char path[PATH_MAX])
{
    return max64(syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 2), 0);
}

/* Returns its length. */
static size_t find_path(const struct loaded_object *object, char path[PATH_MAX])
{
    /* With no interpreter, the program was started as an argument of the loader. */
    size_t length = *object->path || !getauxval(AT_BASE) ? 0 : read_link("/proc/self/exe", path);
    if (length)
        return length;

    const char *name = *object->path ? object->path : (const char *)getauxval(AT_EXECFN);
    name = name ? name : "";
    length = *name == '/' ? 0 : read_link("/proc/self/cwd", path);
    if (length)
        path[length++] = '/';
    size_t rest = strnlen(name, PATH_MAX - 1 - length);
    memcpy(path + length, name, rest);
    return length + rest;
}

/* Under the lock, which also guards the path: a small thread's stack has no room for it. */
static void add_module(const struct loaded_object *object)
{
    static char path[PATH_MAX] LARGE_TABLE;
    size_t length = find_path(object, path);
    struct module_record *record = segment_append(&runtime.segment, sizeof(*record) + length + 1);
    if (!record)
        return;

    record->start = object->start;
    record->end = object->end;
    record->bias = object->bias;
    record->id_size = (uint8_t)object_build_id(object, record->id, sizeof(record->id));
    memcpy(record->path, path, length);
    record_commit(&record->head, RECORD_MODULE);
    STORE(noted[noted_count].start, object->start);
    STORE(noted[noted_count].end, object->end);
    RELEASE(noted_count, noted_count + 1);
}

void lock_modules_note(const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count && addresses[i]; i++) {
        struct loaded_object object;
        if (is_noted(addresses[i]) || !object_find(addresses[i], &object))
            continue;
        runtime_lock();
        if (noted_count < NOTED_LIMIT && !is_noted(addresses[i]))
            add_module(&object);
        runtime_unlock();
    }
}

static bool all_are_loaded(void)
{
    size_t count = ACQUIRE(noted_count);
    for (size_t i = 0; i < count; i++) {
        struct loaded_object object;
        if (!object_find(LOAD(noted[i].start), &object) || object.end != LOAD(noted[i].end))
            return false;
    }
    return true;
}

/* Other code may come to lie at the same addresses, so from here on all records are new ones. */
void sjp_lock_code_unloaded(void)
{
    unwind_forget();
    if (all_are_loaded() || runtime_enter() < 0)
        return;
    runtime_lock();
    STORE(noted_count, 0);
    BUMP(locks.unloads, 1);
    runtime_unlock();
    runtime_leave();
}
