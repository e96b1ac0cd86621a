#include "pmu/sysfs.h"

#include "base/hash.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEVICES "bus/event_source/devices"

enum {
    SORTED_BATCH = 16
};

static const char *sysfs_root(void)
{
    const char *root = secure_getenv("SOJOURN_SYSFS");
    return root && *root ? root : "/sys";
}

static void append(struct sysfs_path *path, const char *format, va_list arguments)
{
    size_t used = strlen(path->text);
    size_t room = sizeof(path->text) - used;
    if (!used || (size_t)vsnprintf(path->text + used, room, format, arguments) >= room)
        *path->text = '\0';
}

struct sysfs_path sysfs_path(const char *format, ...)
{
    struct sysfs_path path;
    snprintf(path.text, sizeof(path.text), "%s/", sysfs_root());
    va_list arguments;
    va_start(arguments, format);
    append(&path, format, arguments);
    va_end(arguments);
    return path;
}

struct sysfs_path sysfs_pmu_path(const char *pmu, const char *format, ...)
{
    struct sysfs_path path = sysfs_path(DEVICES "/%s/", pmu);
    va_list arguments;
    va_start(arguments, format);
    append(&path, format, arguments);
    va_end(arguments);
    return path;
}

bool sysfs_pmu_has(const char *pmu, const char *file)
{
    return access(sysfs_pmu_path(pmu, "%s", file).text, F_OK) == 0;
}

int sysfs_each(const char *folder, name_visitor *visit, void *context)
{
    long descriptor = syscall(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    _Alignas(struct dirent64) char buffer[1024];

    int result = 0;
    while (!result) {
        long size = syscall(SYS_getdents64, descriptor, buffer, sizeof(buffer));
        if (size <= 0)
            break;
        for (long at = 0; at < size && !result;) {
            unsigned short length;
            const char *name = buffer + at + offsetof(struct dirent64, d_name);
            memcpy(&length, buffer + at + offsetof(struct dirent64, d_reclen), sizeof(length));
            at += length;
            result = *name == '.' ? 0 : visit(context, name);
        }
    }
    syscall(SYS_close, descriptor);
    return result;
}

/* The first few names that come after `after`. Sorting in batches needs no heap. */
struct batch {
    char after[PMU_NAME_BYTES];
    char names[SORTED_BATCH + 1][PMU_NAME_BYTES];
    size_t count;
};

static int add_to_batch(void *context, const char *name)
{
    struct batch *batch = context;
    if (strlen(name) >= PMU_NAME_BYTES || strverscmp(name, batch->after) <= 0)
        return 0;
    size_t at = batch->count;
    for (; at > 0 && strverscmp(name, batch->names[at - 1]) < 0; at--)
        memcpy(batch->names[at], batch->names[at - 1], PMU_NAME_BYTES);
    text_copy(batch->names[at], PMU_NAME_BYTES, name);
    batch->count += batch->count < SORTED_BATCH;
    return 0;
}

int sysfs_each_pmu(name_visitor *visit, void *context)
{
    struct batch batch = {0};
    do {
        batch.count = 0;
        sysfs_each(sysfs_path(DEVICES).text, add_to_batch, &batch);
        for (size_t i = 0; i < batch.count; i++) {
            int result = visit(context, batch.names[i]);
            if (result)
                return result;
        }
        memcpy(batch.after, batch.names[SORTED_BATCH - 1], PMU_NAME_BYTES);
    } while (batch.count == SORTED_BATCH);
    return 0;
}

static int take_spelling(void *context, const char *name)
{
    if (strcasecmp(context, name) != 0)
        return 0;
    text_copy(context, EVENT_NAME_BYTES, name);
    return 1;
}

bool sysfs_find(const char *pmu, const char *folder, const char *name, char found[EVENT_NAME_BYTES])
{
    text_copy(found, EVENT_NAME_BYTES, name);
    return sysfs_each(sysfs_pmu_path(pmu, "%s", folder).text, take_spelling, found);
}

bool sysfs_is_event(const char *entry)
{
    static const char *const endings[] = {".scale", ".unit", ".per-pkg", ".snapshot"};
    const char *dot = strrchr(entry, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++) {
        if (strcmp(dot, endings[i]) == 0)
            return false;
    }
    return true;
}

static bool matches_but_for_number(const char *pmu, const char *word)
{
    if (strpbrk(word, "*?["))
        return fnmatch(word, pmu, FNM_CASEFOLD) == 0;
    size_t length = strlen(word);
    if (!length || strncasecmp(pmu, word, length) != 0)
        return false;

    const char *rest = pmu + length;
    if (*rest == '_') /* Arm's system PMUs end in an address. */
        return rest[1] && !rest[1 + strspn(rest + 1, "0123456789abcdef")];
    bool ends_in_digit = word[length - 1] >= '0' && word[length - 1] <= '9';
    return !*rest || (!ends_in_digit && !rest[strspn(rest, "0123456789")]);
}

bool sysfs_pmu_matches(const char *pmu, const char *word)
{
    static const char uncore[] = "uncore_";
    return matches_but_for_number(pmu, word) ||
           (starts_with(pmu, uncore) && matches_but_for_number(pmu + strlen(uncore), word));
}

static int add_if_core(void *context, const char *pmu)
{
    struct core_pmus *cores = context;
    if (strcmp(pmu, "cpu") == 0 || sysfs_pmu_has(pmu, "cpus"))
        text_copy(cores->names[cores->count++], PMU_NAME_BYTES, pmu);
    return cores->count == COUNT_OF(cores->names);
}

void sysfs_core_pmus(struct core_pmus *cores)
{
    /* Every generic event asks, and a server has hundreds of PMUs. The first answer is kept. */
    static struct core_pmus kept;
    static uint64_t kept_root;
    static bool is_taken;
    uint64_t root = hash_bytes(sysfs_root(), strlen(sysfs_root())) | 1;
    if (ACQUIRE(kept_root) == root) {
        *cores = kept;
        return;
    }

    *cores = (struct core_pmus){0};
    sysfs_each_pmu(add_if_core, cores);
    if (!__atomic_test_and_set(&is_taken, __ATOMIC_RELAXED)) {
        kept = *cores;
        RELEASE(kept_root, root);
    }
}
