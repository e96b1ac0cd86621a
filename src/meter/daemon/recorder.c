#include "meter/daemon/recorder.h"

#include "base/clock.h"
#include "base/meter_paths.h"
#include "meter/history/history.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct recorder {
    /* The thread's. */
    char path[PATH_MAX];
    int64_t limit_bytes;
    struct history_entry entries[TABLE_ENTRY_LIMIT];
    size_t entry_count;
    struct history *history;
    struct history_batch writing; /* Here and below, `end_ms` is 0 if it is empty. */
    pthread_t thread;

    int64_t taken_ms; /* The daemon's. */

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    struct history_batch pending;
    bool stopping;
    int result;
    struct error failure;
};

static int64_t now_ms(void)
{
    return clock_read_ns(CLOCK_REALTIME) / NS_PER_MS;
}

static int open_history(struct recorder *recorder, struct error *error)
{
    return history_open(&recorder->history, recorder->path, recorder->limit_bytes,
                        recorder->entries, recorder->entry_count, error);
}

static void empty(const struct recorder *recorder, struct history_batch *batch)
{
    memset(batch->tallies, 0, batch->cpu_count * recorder->entry_count * sizeof(*batch->tallies));
    batch->end_ms = 0;
}

static void extend(struct history_batch *batch, int64_t start_ms, int64_t end_ms)
{
    batch->start_ms = min64(batch->end_ms ? batch->start_ms : start_ms, end_ms - 1);
    batch->end_ms = end_ms;
}

static void adopt_pending(struct recorder *recorder)
{
    struct history_batch *from = &recorder->pending;
    struct history_batch *to = &recorder->writing;
    extend(to, from->start_ms, from->end_ms);
    memcpy(to->ticks, from->ticks, to->cpu_count * sizeof(*to->ticks));
    for (size_t i = 0; i < to->cpu_count * recorder->entry_count; i++)
        meter_tally_add(&to->tallies[i], from->tallies[i]);
    empty(recorder, from);
}

static void note_result(struct recorder *recorder, int result, const struct error *error)
{
    pthread_mutex_lock(&recorder->lock);
    bool was_failing = recorder->result < 0;
    recorder->result = result;
    if (result < 0)
        recorder->failure = *error;
    pthread_mutex_unlock(&recorder->lock);
    if (result < 0 && !was_failing)
        complain("%s; the meter goes on, and will try again", error->message);
    if (result == 0 && was_failing)
        complain("history is being written again");
}

static void write_batch(struct recorder *recorder)
{
    struct error error;
    int result = recorder->history ? 0 : open_history(recorder, &error);
    if (result == 0)
        result = history_append(recorder->history, &recorder->writing, &error);
    if (result == 0)
        empty(recorder, &recorder->writing);
    note_result(recorder, result, &error);
}

static void *record(void *context)
{
    struct recorder *recorder = context;
    for (bool stopping = false; !stopping;) {
        pthread_mutex_lock(&recorder->lock);
        while (!recorder->pending.end_ms && !recorder->stopping)
            pthread_cond_wait(&recorder->changed, &recorder->lock);
        stopping = recorder->stopping;
        if (recorder->pending.end_ms)
            adopt_pending(recorder);
        pthread_mutex_unlock(&recorder->lock);
        if (recorder->writing.end_ms)
            write_batch(recorder);
    }
    return NULL;
}

void recorder_take(struct recorder *recorder, struct rotation *rotation)
{
    struct history_batch *batch = &recorder->pending;
    bool gained = false;
    pthread_mutex_lock(&recorder->lock);
    for (int number = 0; number < rotation->cpu_count; number++) {
        struct rotation_cpu *cpu = &rotation->cpus[number];
        batch->ticks[number] = cpu->ticks;
        for (size_t i = 0; i < recorder->entry_count; i++) {
            if (!cpu->unsaved[i].span_ns)
                continue;
            meter_tally_add(&batch->tallies[number * recorder->entry_count + i], cpu->unsaved[i]);
            cpu->unsaved[i] = (struct meter_tally){0};
            gained = true;
        }
    }

    int64_t end_ms = now_ms();
    /* Samples are told apart by their ends. */
    end_ms += gained && end_ms == recorder->taken_ms;
    if (gained)
        extend(batch, recorder->taken_ms, end_ms);
    recorder->taken_ms = end_ms;
    pthread_mutex_unlock(&recorder->lock);
    if (gained)
        pthread_cond_signal(&recorder->changed);
}

int recorder_health(struct recorder *recorder, struct error *error)
{
    pthread_mutex_lock(&recorder->lock);
    int result = recorder->result;
    *error = recorder->failure;
    pthread_mutex_unlock(&recorder->lock);
    return result;
}

static bool allocate_batch(struct history_batch *batch, const struct rotation *rotation)
{
    batch->cpu_count = rotation->cpu_count;
    batch->ticks = calloc(batch->cpu_count, sizeof(*batch->ticks));
    batch->tallies = calloc(batch->cpu_count * rotation->entry_count, sizeof(*batch->tallies));
    return batch->ticks && batch->tallies;
}

static bool describe_entries(struct recorder *recorder, const struct rotation *rotation)
{
    for (size_t i = 0; i < rotation->entry_count; i++) {
        const struct table_line *line = rotation->entries[i].line;
        const struct condition *condition = rotation->entries[i].condition;
        char *text;
        if (asprintf(&text, "%s %s", condition_kind_names[line->kind], line->detail) < 0)
            return false;
        recorder->entries[recorder->entry_count++] =
            (struct history_entry){line->name,
                                   line->is_duration ? METER_DURATION : METER_EVENT,
                                   text,
                                   condition->shared,
                                   condition->scale,
                                   condition->unit};
    }
    return true;
}

static void free_recorder(struct recorder *recorder)
{
    history_close(recorder->history);
    for (size_t i = 0; i < recorder->entry_count; i++)
        free((char *)recorder->entries[i].condition);
    free(recorder->pending.ticks);
    free(recorder->pending.tallies);
    free(recorder->writing.ticks);
    free(recorder->writing.tallies);
    free(recorder);
}

static int begin(struct recorder *recorder, const struct rotation *rotation, struct error *error)
{
    if (!allocate_batch(&recorder->pending, rotation) ||
        !allocate_batch(&recorder->writing, rotation) || !describe_entries(recorder, rotation))
        return FAIL(error, ENOMEM, "out of memory");
    if (!meter_history_path(recorder->path))
        return FAIL(error, ENAMETOOLONG, "SOJOURN_METER_DIR is too long");
    int result = open_history(recorder, error);
    if (result == -EINVAL)
        return result;
    note_result(recorder, result, error);
    result = pthread_create(&recorder->thread, NULL, record, recorder);
    return result ? FAIL(error, result, "cannot start a thread: %s", strerror(result)) : 0;
}

int recorder_start(struct recorder **started, const struct rotation *rotation, int64_t limit_bytes,
                   struct error *error)
{
    struct recorder *recorder = malloc(sizeof(*recorder));
    if (!recorder)
        return FAIL(error, ENOMEM, "out of memory");
    *recorder = (struct recorder){.limit_bytes = limit_bytes,
                                  .taken_ms = now_ms(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER};
    int result = begin(recorder, rotation, error);
    if (result < 0)
        free_recorder(recorder);
    else
        *started = recorder;
    return result;
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder)
        return;
    pthread_mutex_lock(&recorder->lock);
    recorder->stopping = true;
    pthread_cond_signal(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
    free_recorder(recorder);
}
