#include "store/read_ahead.h"

#include "linux/task.h"
#include "store/recording.h"

#include <pthread.h>
#include <sqlite3.h>

enum {
    THREAD_LIMIT = 4, /* The caller's merging keeps up with about this many. */
    SLOT_COUNT = 2 * THREAD_LIMIT,
    FEWEST_FOR_THREADS = 8 * SLOT_COUNT, /* So what is read ahead is a small part of the memory. */
};

struct slot {
    struct profile profile;
    struct error error;
    int result;
    bool ready;
};

/* Path N goes through slot N % SLOT_COUNT, which is its reader's alone until it is ready. */
struct read_ahead {
    char *const *paths;
    pthread_t threads[THREAD_LIMIT];
    size_t thread_count;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    size_t count;
    size_t begun;
    size_t taken;
    struct slot slots[SLOT_COUNT];
};

static void *read_recordings(void *context)
{
    struct read_ahead *reader = context;
    pthread_mutex_lock(&reader->lock);
    while (reader->begun < reader->count) {
        if (reader->begun == reader->taken + SLOT_COUNT) {
            pthread_cond_wait(&reader->changed, &reader->lock);
            continue;
        }
        size_t index = reader->begun++;
        struct slot *slot = &reader->slots[index % SLOT_COUNT];
        pthread_mutex_unlock(&reader->lock);
        slot->result = recording_load(&slot->profile, reader->paths[index], &slot->error);
        pthread_mutex_lock(&reader->lock);
        slot->ready = true;
        pthread_cond_broadcast(&reader->changed);
    }
    pthread_mutex_unlock(&reader->lock);
    return NULL;
}

struct read_ahead *read_ahead_open(char *const *paths, size_t count)
{
    struct read_ahead *reader = malloc(sizeof(*reader));
    if (!reader)
        return NULL;
    *reader = (struct read_ahead){paths, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER, .count = count};
    /* Its statistics put one lock round every allocation. Once it has started, this does nothing.
     */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    int64_t wanted = min64(task_allowed_cpus(0), THREAD_LIMIT);
    if (count < FEWEST_FOR_THREADS || wanted < 2 || !sqlite3_threadsafe() ||
        sqlite3_initialize() != SQLITE_OK)
        return reader;
    while ((int64_t)reader->thread_count < wanted &&
           pthread_create(&reader->threads[reader->thread_count], NULL, read_recordings, reader) ==
               0)
        reader->thread_count++;
    return reader;
}

int read_ahead_next(struct read_ahead *reader, struct profile *profile, struct error *error)
{
    if (!reader->thread_count)
        return recording_load(profile, reader->paths[reader->taken++], error);
    pthread_mutex_lock(&reader->lock);
    struct slot *slot = &reader->slots[reader->taken % SLOT_COUNT];
    while (!slot->ready)
        pthread_cond_wait(&reader->changed, &reader->lock);
    int result = slot->result;
    *profile = slot->profile;
    if (result < 0)
        *error = slot->error;
    *slot = (struct slot){0};
    reader->taken++;
    pthread_cond_broadcast(&reader->changed);
    pthread_mutex_unlock(&reader->lock);
    return result;
}

void read_ahead_close(struct read_ahead *reader)
{
    pthread_mutex_lock(&reader->lock);
    reader->count = 0;
    pthread_cond_broadcast(&reader->changed);
    pthread_mutex_unlock(&reader->lock);
    for (size_t i = 0; i < reader->thread_count; i++)
        pthread_join(reader->threads[i], NULL);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        profile_free(&reader->slots[i].profile);
    free(reader);
}
