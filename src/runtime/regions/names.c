#include "runtime/regions/names.h"

#include "runtime/regions/name_table.h"
#include "runtime/runtime.h"

#include <errno.h>

enum {
    HANDLES_PER_PAGE = 512,
    FIRST_SLOTS = 64
};

struct name_table *timer_names;
static struct timer **handle_pages[TIMER_LIMIT / HANDLES_PER_PAGE] LARGE_TABLE;
static sj_timer last_handle;

struct timer *timer_find_counted(const char *name, size_t length)
{
    return name_table_find(name, length);
}

struct timer *timer_find(const char *name)
{
    return name ? timer_find_counted(name, strnlen(name, NAME_LIMIT_BYTES + 1)) : NULL;
}

struct timer *timer_of_handle(sj_timer handle)
{
    if (!handle || handle > ACQUIRE(last_handle))
        return NULL;
    return handle_pages[handle / HANDLES_PER_PAGE][handle % HANDLES_PER_PAGE];
}

static void insert(struct name_table *names, struct timer *timer)
{
    size_t at = timer->hash;
    while (names->slots[at & names->mask])
        at++;
    RELEASE(names->slots[at & names->mask], timer);
}

static bool make_room(sj_timer handle)
{
    struct timer ***page = &handle_pages[handle / HANDLES_PER_PAGE];
    if (!*page)
        *page = runtime_allocate(HANDLES_PER_PAGE * sizeof(**page));
    if (!*page)
        return false;
    if (timer_names && handle * (size_t)2 <= timer_names->mask)
        return true;

    size_t slots = timer_names ? (timer_names->mask + 1) * 4 : FIRST_SLOTS;
    struct name_table *larger =
        runtime_allocate(sizeof(*larger) + slots * sizeof(larger->slots[0]));
    if (!larger)
        return false;

    larger->mask = slots - 1;
    for (sj_timer old = 1; old < handle; old++)
        insert(larger, timer_of_handle(old));
    RELEASE(timer_names, larger);
    return true;
}

static struct timer *add(const char *name, size_t length)
{
    sj_timer handle = last_handle + 1;
    if (handle == TIMER_LIMIT) {
        runtime_count_drop(DROP_TOO_MANY_NAMES);
        return NULL;
    }

    struct timer *timer = make_room(handle) ? runtime_allocate(sizeof(*timer) + length + 1) : NULL;
    if (!timer)
        return NULL;

    timer->handle = handle;
    timer->length = (uint32_t)length;
    timer->hash = hash_bytes(name, length);
    memcpy(timer->name, name, length);
    handle_pages[handle / HANDLES_PER_PAGE][handle % HANDLES_PER_PAGE] = timer;
    RELEASE(last_handle, handle);
    insert(timer_names, timer);
    return timer;
}

int timer_get(const char *name, struct timer **timer)
{
    *timer = timer_find(name);
    if (*timer)
        return 0;

    size_t length = name ? strnlen(name, NAME_LIMIT_BYTES + 1) : 0;
    if (!length || length > NAME_LIMIT_BYTES) {
        runtime_count_drop(DROP_BAD_NAME);
        return length ? -ENAMETOOLONG : -EINVAL;
    }

    runtime_lock();
    *timer = timer_find(name);
    if (!*timer)
        *timer = add(name, length);
    runtime_unlock();
    return *timer ? 0 : -ENOSPC;
}

struct name_record *timer_record(struct timer *timer)
{
    struct name_record *record = ACQUIRE(timer->record);
    if (record)
        return record;

    runtime_lock();
    record = timer->record;
    if (!record &&
        (record = segment_append(&runtime.segment, sizeof(*record) + timer->length + 1))) {
        memcpy(record->text, timer->name, timer->length);
        record_commit(&record->head, RECORD_NAME);
        RELEASE(timer->record, record);
    }
    runtime_unlock();
    return record;
}

void timers_after_fork(void)
{
    for (sj_timer handle = 1; handle <= last_handle; handle++) {
        struct timer *timer = timer_of_handle(handle);
        timer->record = NULL;
        timer->nodes = NULL;
        timer->reset_at = 0;
    }
}
