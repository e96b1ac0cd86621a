#include "instruments/gc/logs/order.h"

#include "base/hash.h"

#include <string.h>

enum {
    STEPS_TO_DECIDE = 64,
    UNDECIDED_LIMIT_BYTES = 32 << 20,
    UNDECIDED_LIMIT_COLLECTIONS = 10000, /* Poplog's have no numbers or times. */
    /* A line that no format takes by itself may continue one this near, in either direction. */
    NEIGHBOURS = 256,
};

struct held_message {
    size_t offset; /* In `texts`, of the stream's name. The text follows it. */
    size_t length;
    int64_t line_number;
};

static bool hand_on(struct gc_log *log, const struct message *message)
{
    if (*message->stream || log->stream.name)
        gc_log_select_stream(log, message->stream);
    if (message->is_one_line) {
        log->line_number = message->line_number - 1;
        return gc_log_line(log, message->text, message->length);
    }

    char *end = message->text + message->length;
    char *line = message->text;
    do {
        char *stop = memchr(line, '\n', end - line);
        stop = stop ? stop : end;
        *stop = '\0';
        log->line_number = message->line_number - 1;
        gc_log_line(log, line, stop - line);
        line = stop + 1;
    } while (line < end);
    return !log->profile->out_of_memory;
}

static bool runs_backwards(const struct sorter *sorter)
{
    return sorter->steps_backwards >= 2 && sorter->steps_backwards > 2 * sorter->steps_forwards;
}

/* Replaces one of a heap's latest figures, and gives the old one. */
static int64_t exchange(struct sorter *sorter, uint64_t heap, uint64_t which, int64_t value)
{
    int64_t *place = map_at(&sorter->latest, heap, which);
    int64_t old = place ? *place : UNKNOWN;
    if (place)
        *place = value;
    return old;
}

/* One step back may be a restart, unless it leads to the very collection before. */
static void count_step(struct sorter *sorter, const char *stream, const char *text)
{
    struct gc_position now;
    if (!gc_line_position(text, &now))
        return;

    uint64_t heap = hash_bytes(stream, strlen(stream)) ^ now.heap;
    int64_t earlier_ns = exchange(sorter, heap, 0, now.at_ns);
    int64_t earlier_number = exchange(sorter, heap, 1, now.number);
    if (known(now.number) && now.number == earlier_number)
        return;

    bool timed = known(now.at_ns) && known(earlier_ns);
    bool numbered = known(now.number) && known(earlier_number);
    int step = timed ? compare64(now.at_ns, earlier_ns)
                     : (numbered ? compare64(now.number, earlier_number) : 0);
    bool sure = timed && (!numbered || now.number + 1 == earlier_number);
    sorter->steps_forwards += step > 0 ? 1 + sure : 0;
    sorter->steps_backwards += step < 0 ? 1 + sure : 0;
}

void sorter_finish(struct sorter *sorter)
{
    bool backwards = runs_backwards(sorter);
    for (size_t i = 0; i < sorter->held.count; i++) {
        const struct held_message *held =
            &sorter->held.items[backwards ? sorter->held.count - 1 - i : i];
        char *stream = sorter->texts.text + held->offset;
        hand_on(sorter->log, &(struct message){stream, stream + strlen(stream) + 1, held->length,
                                               held->line_number});
    }

    ARRAY_FREE(&sorter->held);
    map_free(&sorter->latest);
    free(sorter->texts.text);
    gc_log_free(&sorter->trial);
    profile_free(&sorter->trial_profile);
    *sorter = (struct sorter){.log = sorter->log, .forwards = true};
}

/* Whether any format takes it, or finds it unreadable. This changes its text. */
static bool concerns_collector(struct sorter *sorter, const struct message *message)
{
    struct gc_log *trial = &sorter->trial;
    int64_t before = trial->lines_taken + trial->unreadable.count;
    trial->profile = &sorter->trial_profile;
    sorter->log->profile->out_of_memory |= !hand_on(trial, message);
    return trial->lines_taken + trial->unreadable.count != before;
}

/* Of the foreign messages that were held last, keeps only the first and the last NEIGHBOURS. */
static void forget_foreign(struct sorter *sorter)
{
    struct held_message *kept = sorter->held.items + sorter->held.count - NEIGHBOURS;
    struct held_message *gone = kept - (sorter->foreign_count - 2 * (size_t)NEIGHBOURS);
    size_t gap = kept->offset - gone->offset;
    memmove(sorter->texts.text + gone->offset, sorter->texts.text + kept->offset,
            sorter->texts.length - kept->offset);
    sorter->texts.length -= gap;

    for (size_t i = 0; i < NEIGHBOURS; i++) {
        gone[i] = kept[i];
        gone[i].offset -= gap;
    }
    sorter->held.count -= kept - gone;
    sorter->foreign_count -= kept - gone;
}

/* `message` is the one that was held last. */
static void try_latest(struct sorter *sorter, const struct message *message)
{
    if (concerns_collector(sorter, message)) {
        const char *stream = sorter->texts.text + sorter->held.items[sorter->held.count - 1].offset;
        count_step(sorter, stream, stream + strlen(stream) + 1);
        sorter->foreign_count = 0;
    } else if (++sorter->foreign_count == 8 * (size_t)NEIGHBOURS) {
        forget_foreign(sorter);
    }
}

static bool is_decided(const struct sorter *sorter)
{
    return sorter->steps_forwards + sorter->steps_backwards >= STEPS_TO_DECIDE ||
           sorter->trial_profile.collections.count > UNDECIDED_LIMIT_COLLECTIONS ||
           sorter->texts.length + sorter->held.count * sizeof(struct held_message) >
               UNDECIDED_LIMIT_BYTES;
}

bool sorter_take(void *context, const struct message *message)
{
    struct sorter *sorter = context;
    if (sorter->forwards)
        return hand_on(sorter->log, message);

    struct held_message held = {sorter->texts.length, message->length, message->line_number};
    struct held_message *place =
        text_buffer_add(&sorter->texts, message->stream, strlen(message->stream) + 1) &&
                text_buffer_add(&sorter->texts, message->text, message->length + 1)
            ? ARRAY_PUSH(&sorter->held)
            : NULL;
    if (!place)
        return false;
    *place = held;

    if (!is_decided(sorter))
        try_latest(sorter, message);
    if (is_decided(sorter) && !runs_backwards(sorter))
        sorter_finish(sorter);
    return true;
}
