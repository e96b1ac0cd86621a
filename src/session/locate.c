/* Finds the profile's records for what the kernel names by pid, tid and instant. */
#include "session/assemble.h"

#include <assert.h>

static bool is_folded(const struct thread *thread)
{
    return !known(thread->tid) && known(thread->count);
}

/* Gives what was there before. */
static int64_t put(struct profile *profile, struct map *map, uint64_t key1, uint64_t key2,
                   int64_t value)
{
    int64_t *slot = map_at(map, key1, key2);
    int64_t before = slot ? *slot : UNKNOWN;
    if (slot)
        *slot = value;
    profile->out_of_memory |= !slot;
    return before;
}

/* A folded record keeps no tids. /proc knew them, and the names that tell the records apart. */
static void index_folded(struct assembly *assembly, const struct life *life,
                         const struct map *by_name)
{
    struct profile *profile = assembly->profile;
    for (int64_t process = life->first_process; process <= life->process; process++) {
        if (!known(map_get(&assembly->threads, process, 0)))
            continue;
        FOR_EACH(watched, &life->watched_threads) {
            const char *name = profile_text_cut(profile, (*watched)->name, TASK_NAME_BYTES);
            int64_t folded = map_get(by_name, process, (uintptr_t)name);
            if (known(folded) && !known(map_get(&assembly->threads, process, (*watched)->tid)))
                put(profile, &assembly->threads, process, (*watched)->tid, folded);
        }
    }
}

void assembly_index_threads(struct assembly *assembly)
{
    struct profile *profile = assembly->profile;
    assembly->earlier = calloc(profile->threads.count + 1, sizeof(*assembly->earlier));
    if (!assembly->earlier) {
        profile->out_of_memory = true;
        return;
    }

    struct map by_name = {0};
    for (int64_t i = 0; i < (int64_t)profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        assembly->earlier[i] = UNKNOWN;
        if (known(thread->tid))
            assembly->earlier[i] =
                put(profile, &assembly->threads, thread->process, thread->tid, i);
        if (is_folded(thread)) {
            put(profile, &assembly->threads, thread->process, 0, i);
            put(profile, &by_name, thread->process, (uintptr_t)thread->name, i);
        }
    }

    FOR_EACH(life, &assembly->table->lives) {
        if (by_name.count && known(life->process))
            index_folded(assembly, life, &by_name);
    }
    map_free(&by_name);
}

struct location assembly_locate(const struct assembly *assembly, int64_t pid, int64_t tid,
                                int64_t at_ns, uint32_t region)
{
    assert(assembly->earlier);
    const struct profile *profile = assembly->profile;
    const struct life *life = process_table_find(assembly->table, PID_OURS, pid, at_ns);
    if (!life || !known(life->process))
        return (struct location){UNKNOWN, UNKNOWN, UNKNOWN};

    int64_t since_epoch_ns = at_ns - assembly->epoch_ns;
    int64_t process = life->process;
    while (process > life->first_process &&
           profile->processes.items[process].start_ns > since_epoch_ns)
        process--;

    /* A region knows its thread exactly, folded or not. */
    int64_t index = region ? map_get(&assembly->regions, process, region) : UNKNOWN;
    if (known(index))
        return (struct location){process, profile->regions.items[index].thread, index};

    int64_t thread = known_or(map_get(&assembly->threads, process, tid),
                              map_get(&assembly->threads, process, 0));
    while (known(thread) && known(assembly->earlier[thread]) &&
           profile->threads.items[thread].start_ns > since_epoch_ns)
        thread = assembly->earlier[thread];
    return (struct location){process, thread, UNKNOWN};
}
