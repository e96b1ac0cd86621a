#include "instruments/gc/tail.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 << 10,
    KEPT_BYTES = 8 << 20, /* For `sojourn recover`. Docker's /dev/shm has only 64 MB. */
    FREED_AT_ONCE_BYTES = 1 << 20,
};

static void free_old_space(struct gc_tail *tail)
{
    int64_t until = (tail->offset - KEPT_BYTES) / FREED_AT_ONCE_BYTES * FREED_AT_ONCE_BYTES;
    if (until > tail->freed_bytes &&
        fallocate(tail->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, tail->freed_bytes,
                  until - tail->freed_bytes) == 0)
        tail->freed_bytes = until;
}

void gc_tail_read(struct gc_tail *tail, line_visitor *visit, void *context)
{
    char chunk[CHUNK_BYTES];
    for (ssize_t size = CHUNK_BYTES; size == CHUNK_BYTES;) {
        size = pread(tail->descriptor, chunk, sizeof(chunk), tail->offset);
        bool holes = size > 0 && memchr(chunk, '\0', size);
        tail->has_holes |= holes;

        char *line = chunk;
        for (char *end; size > 0 && (end = memchr(line, '\n', chunk + size - line));) {
            *end = '\0';
            if (!holes || !memchr(line, '\0', end - line))
                visit(context, line, end - line);
            line = end + 1;
        }
        tail->offset += line == chunk && size == CHUNK_BYTES ? size : line - chunk;
    }
    free_old_space(tail);
}

void gc_tail_close(struct gc_tail *tail)
{
    if (tail->descriptor >= 0)
        close(tail->descriptor);
    tail->descriptor = -1;
}

void gc_findings_tell(struct gc_findings *findings, bool final)
{
    const struct profile *profile = &findings->profile;
    size_t count = profile->collections.count;
    if (!profile->collections.items || !count)
        return;
    const struct collection *last = &profile->collections.items[count - 1];
    bool waits = !final && count > findings->seen && last->pauses == 1 && !known(last->cpu_ns);
    findings->seen = count;
    for (; findings->listener.heard && findings->told + waits < count; findings->told++) {
        const struct collection *collection = &profile->collections.items[findings->told];
        findings->listener.heard(findings->listener.context, collection,
                                 profile->processes.items[collection->process].pid);
    }
}

/* Pids repeat, and exec makes a new process of the same pid: the latest to have begun is it. */
static int64_t find_process(struct profile *profile, const struct process *found, int64_t at_ns)
{
    const struct process *best = NULL;
    FOR_EACH(process, &profile->processes) {
        if (known(found->pid) && process->pid == found->pid &&
            (!best || (process->start_ns <= at_ns && process->start_ns >= best->start_ns)))
            best = process;
    }
    if (best)
        return best - profile->processes.items;
    struct process *added = PROFILE_ADD(profile, processes);
    if (!added)
        return UNKNOWN;
    added->run = profile->runs.count ? 0 : UNKNOWN;
    added->host = profile->runs.count ? profile->runs.items[0].host : NULL;
    added->pid = found->pid;
    added->name = profile_text(profile, found->name);
    return added - profile->processes.items;
}

static void copy_collection(struct profile *profile, struct collection *to,
                            const struct collection *from)
{
    *to = *from;
    for (const struct field *field = collection_fields; *field->name; field++) {
        if (field->type == FIELD_TEXT || field->type == FIELD_LINES)
            FIELD_IN(to, field, const char *) =
                profile_text(profile, FIELD_IN(from, field, const char *));
    }
    to->pause_histogram = (struct histogram){0};
    profile->out_of_memory |=
        !histogram_merge(&to->pause_histogram, &profile->pool, &from->pause_histogram);
}

void gc_findings_deliver(const struct gc_findings *findings, struct profile *profile,
                         int64_t epoch_ns)
{
    struct map processes = {0};
    profile->out_of_memory |= findings->profile.out_of_memory;
    FOR_EACH(found, &findings->profile.collections) {
        int64_t *process = map_at(&processes, found->process, 0);
        struct collection *collection = process ? PROFILE_ADD(profile, collections) : NULL;
        if (!collection) {
            profile->out_of_memory = true;
            break;
        }
        copy_collection(profile, collection, found);
        collection_shift(collection, -epoch_ns);
        if (!known(*process))
            *process = find_process(profile, &findings->profile.processes.items[found->process],
                                    known_or(collection->end_ns, INT64_MAX));
        collection->process = *process;
    }
    map_free(&processes);
}
