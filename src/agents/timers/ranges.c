#include "agents/timers/ranges.h"

#include "agents/process/provider.h"
#include "base/hash.h"

#include <dlfcn.h>

enum {
    OPEN_LIMIT = 1024,
    ENDED_SLOTS = 4096,
    HANDLE_SLOTS = 1 << 17,
};

struct range {
    uint64_t key;
    sj_timer timer;
    enum range_kind kind;
};

static __thread struct thread {
    size_t count;
    uint64_t ended_seen;
    uint32_t unkept[RANGE_KIND_COUNT]; /* Opened past the limit: the next closes are theirs. */
    struct range open[OPEN_LIMIT];
} self;

/* Ranges that a thread ended but had not started. Only the one that started it can close a region.
 */
static uint64_t ended_count;
static struct {
    uint64_t number; /* Counted from 1, and written last. */
    uint64_t key;
} ended[ENDED_SLOTS];

static uintptr_t handles[HANDLE_SLOTS];
static uintptr_t meanings[HANDLE_SLOTS];

sj_timer range_timer(const char *name)
{
    if (!name || !*name)
        return sj_timer_get("(unnamed)");
    if (LIKELY(strnlen(name, SJ_NAME_MAX + 1) <= SJ_NAME_MAX))
        return sj_timer_get(name);

    char copy[SJ_NAME_MAX + 1] = "";
    return sj_timer_get(memcpy(copy, name, SJ_NAME_MAX));
}

static int count_open(const struct thread *thread, enum range_kind kind, uint64_t key)
{
    int count = (int)thread->unkept[kind];
    for (size_t i = 0; i < thread->count; i++)
        count += thread->open[i].kind == kind && thread->open[i].key == key;
    return count;
}

static bool close_own(struct thread *thread, enum range_kind kind, uint64_t key, sj_timer *closed)
{
    for (size_t i = thread->count; i > 0; i--) {
        struct range *range = &thread->open[i - 1];
        if (range->kind != kind || range->key != key)
            continue;
        *closed = range->timer;
        if (range->timer)
            sj_leave(range->timer);
        if (i < thread->count)
            memmove(range, range + 1, (thread->count - i) * sizeof(*range));
        thread->count--;
        return true;
    }
    return false;
}

/* As of any stop in a thread that made no start, which is what the program did. */
static void warn_of_late_close(const struct thread *thread, sj_timer timer)
{
    for (size_t i = 0; i < thread->count; i++) {
        if (thread->open[i].timer == timer)
            return;
    }
    sj_leave(timer);
}

static void close_ended(struct thread *thread)
{
    uint64_t count = ACQUIRE(ended_count);
    if (count - thread->ended_seen > ENDED_SLOTS)
        thread->ended_seen = count - ENDED_SLOTS;
    for (; thread->ended_seen < count; thread->ended_seen++) {
        size_t slot = thread->ended_seen % ENDED_SLOTS;
        if (ACQUIRE(ended[slot].number) <= thread->ended_seen)
            return;
        sj_timer timer;
        if (close_own(thread, RANGE_NVTX_STARTED, LOAD(ended[slot].key), &timer))
            warn_of_late_close(thread, timer);
    }
}

int range_open(enum range_kind kind, uint64_t key, sj_timer timer)
{
    struct thread *thread = &self;
    close_ended(thread);
    int before = count_open(thread, kind, key);
    if (thread->count == OPEN_LIMIT || thread->unkept[kind]) {
        thread->unkept[kind] += kind != RANGE_NVTX_STARTED;
        return before;
    }

    thread->open[thread->count++] = (struct range){key, timer, kind};
    if (timer)
        sj_enter(timer);
    return before;
}

int range_close(enum range_kind kind, uint64_t key)
{
    struct thread *thread = &self;
    close_ended(thread);
    if (thread->unkept[kind]) {
        thread->unkept[kind]--;
    } else if (!close_own(thread, kind, key, &(sj_timer){0})) {
        if (kind == RANGE_NVTX_STARTED) {
            uint64_t number = __atomic_fetch_add(&ended_count, 1, __ATOMIC_RELAXED);
            STORE(ended[number % ENDED_SLOTS].key, key);
            RELEASE(ended[number % ENDED_SLOTS].number, number + 1);
        }
        return -1;
    }
    return count_open(thread, kind, key);
}

static size_t slot_of(enum handle_kind kind, uint64_t handle)
{
    return claim_slot(handles, HANDLE_SLOTS, hash_pair(handle, kind) | 1);
}

void handle_remember(enum handle_kind kind, uint64_t handle, uintptr_t meaning)
{
    size_t slot = slot_of(kind, handle);
    if (slot < HANDLE_SLOTS)
        RELEASE(meanings[slot], meaning);
}

uintptr_t handle_meaning(enum handle_kind kind, uint64_t handle)
{
    size_t slot = slot_of(kind, handle);
    return slot < HANDLE_SLOTS ? ACQUIRE(meanings[slot]) : 0;
}

void *tool_function(void *tool, const char *name)
{
    void *function = tool ? dlsym(tool, name) : NULL;
    if (tool && !function)
        dlerror();
    return function;
}
