#include "instruments/gc/hooks/unhooked.h"

#include "linux/preload.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct noted_program {
    int64_t pid;
    const char *path; /* Equal ones are the same pointer. */
};

static const struct {
    const char *name;
    const char *mark;
} runtimes[] = {
    {"Boehm GC", "GC_INITIAL_HEAP_SIZE"},
    {"Python", "gc: collecting generation"},
    {"V8", "V8.GCScavenger"},
    {"Ruby", "RUBY_GC_HEAP_GROWTH_FACTOR"},
    {"SWI-Prolog", "gained (g+t)"},
};

static void add(struct unhooked *unhooked, int64_t pid, const char *path, size_t length)
{
    const char *kept = pool_intern(&unhooked->pool, path, length);
    struct noted_program *program = kept ? ARRAY_PUSH(&unhooked->programs) : NULL;
    if (program)
        *program = (struct noted_program){pid, kept};
}

void unhooked_note_command(struct unhooked *unhooked, int64_t pid, const char *program)
{
    char found[PRELOAD_PATH_BYTES];
    char path[PATH_MAX];
    program = preload_search_path(program, found);
    if (program && realpath(program, path))
        add(unhooked, pid, path, strlen(path));
}

void unhooked_note(struct unhooked *unhooked, const struct watcher *watcher)
{
    FOR_EACH(process, &watcher->processes) {
        const struct watched_process *record = process->record;
        /* The watcher records the command anew after an exec. */
        int64_t *noted = map_at(&unhooked->noted, record->pid, record->command);
        if (!noted || known(*noted))
            continue;
        *noted = true;
        char path[PATH_MAX];
        ssize_t length = readlink(task_path(record->pid, 0, "exe").text, path, sizeof(path));
        if (length > 0 && length < (ssize_t)sizeof(path))
            add(unhooked, record->pid, path, length);
    }
}

static void search(const char *path, struct profile *profile)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    char *bytes = fstat(descriptor, &status) == 0
                      ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    if (bytes == MAP_FAILED)
        return;

    /* A script may name such a text, and so does Sojourn, here. */
    bool candidate = strncmp(bytes, "\177ELF", strlen("\177ELF")) == 0 &&
                     strcmp(strrchr(path, '/'), "/sojourn") != 0;
    for (size_t i = 0; candidate && i < COUNT_OF(runtimes); i++) {
        if (memmem(bytes, status.st_size, runtimes[i].mark, strlen(runtimes[i].mark)))
            profile_warn(profile,
                         "%s seems to have %s linked into it, where no hook can reach. Its "
                         "collections were not traced.",
                         path, runtimes[i].name);
    }
    munmap(bytes, status.st_size);
}

static void mark(struct map *marks, int64_t pid, const char *path)
{
    int64_t *place = map_at(marks, pid, (uintptr_t)path);
    if (place)
        *place = true;
}

void unhooked_warn(const struct unhooked *unhooked, struct profile *profile)
{
    struct map settled = {0}; /* Processes, and programs. */
    FOR_EACH(process, &profile->processes) {
        if (known(process->time.state_ns[STATE_GC]) || process->gc_hook_warned)
            mark(&settled, process->pid, NULL);
    }
    FOR_EACH(collection, &profile->collections) {
        if (known(collection->process))
            mark(&settled, profile->processes.items[collection->process].pid, NULL);
    }

    /* A child that has not made its exec yet runs its parent's program. */
    FOR_EACH(program, &unhooked->programs) {
        if (known(map_get(&settled, program->pid, 0)))
            mark(&settled, 0, program->path);
    }
    FOR_EACH(program, &unhooked->programs) {
        if (!known(map_get(&settled, 0, (uintptr_t)program->path)))
            search(program->path, profile);
        mark(&settled, 0, program->path);
    }
    map_free(&settled);
}

void unhooked_free(struct unhooked *unhooked)
{
    map_free(&unhooked->noted);
    ARRAY_FREE(&unhooked->programs);
    pool_free(&unhooked->pool);
}
