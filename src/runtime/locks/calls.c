/* The public calls for locks that a program implements itself. */
#include "runtime/locks/state.h"
#include "sojourn_lock.h"

#include <errno.h>

enum {
    NAME_LIMIT = 65536
};

struct name {
    struct name *next;
    uintptr_t address;
    char text[];
};

/* Kept in private memory too, for the children of a fork. */
static struct {
    struct name *first;
    struct name *last;
    int64_t count;
    int64_t forks; /* Of the process whose segment has them. */
} names;

static const enum lock_family families[] = {
    [SJ_LOCK_SPIN] = FAMILY_SPIN,
    [SJ_LOCK_MUTEX] = FAMILY_MUTEX,
    [SJ_LOCK_READ] = FAMILY_READ,
    [SJ_LOCK_WRITE] = FAMILY_WRITE,
};

static bool is_bad(const void *lock, enum sj_lock_kind kind)
{
    return (uintptr_t)lock < PSEUDO_ADDRESSES || (unsigned)kind >= COUNT_OF(families);
}

/* These calls are measured without the agent too. */
static struct lock_thread *attach(void)
{
    if (LIKELY(sjp_lock_stack))
        return lock_thread_self();
    sjp_locks_enable();
    return (struct lock_thread *)sjp_lock_attach();
}

/* Under the lock. */
static bool publish(const struct name *name)
{
    size_t length = strlen(name->text);
    struct lock_name_record *record =
        segment_append(&runtime.segment, sizeof(*record) + length + 1);
    if (!record)
        return false;
    record->address = name->address;
    memcpy(record->text, name->text, length);
    record_commit(&record->head, RECORD_LOCK_NAME);
    return true;
}

void lock_names_inherit(void)
{
    if (LOAD(names.forks) == locks.forks)
        return;
    runtime_lock();
    for (const struct name *name = names.forks == locks.forks ? NULL : names.first; name;
         name = name->next)
        publish(name);
    STORE(names.forks, locks.forks);
    runtime_unlock();
}

/* Under the lock. */
static bool add_name(uintptr_t address, const char *text, size_t length)
{
    if (names.count == NAME_LIMIT) {
        runtime_count_drop(DROP_LOCK_NAMES);
        return false;
    }

    struct name *name = runtime_allocate(sizeof(*name) + length + 1);
    if (!name)
        return false;

    name->address = address;
    memcpy(name->text, text, length);
    *(names.last ? &names.last->next : &names.first) = name;
    names.last = name;
    names.count++;
    return publish(name);
}

int sj_lock_name(const void *lock, const char *name)
{
    if (is_bad(lock, 0) || !name || !*name)
        return -EINVAL;
    size_t length = strnlen(name, SJ_NAME_MAX + 1);
    if (length > SJ_NAME_MAX)
        return -ENAMETOOLONG;

    int result = locks.settings.events ? runtime_enter() : -ENODEV;
    if (result < 0)
        return result == -EBUSY ? result : 0;

    lock_names_inherit();
    runtime_lock();
    result = add_name((uintptr_t)lock, name, length) ? 0 : -ENOSPC;
    runtime_unlock();
    runtime_leave();
    return result;
}

int sj_lock_wait_begin(const void *lock, enum sj_lock_kind kind)
{
    if (is_bad(lock, kind))
        return -EINVAL;
    struct lock_thread *thread = attach();
    if (!thread)
        return 0;
    struct lock_attempt attempt = {(uintptr_t)lock, families[kind], .may_spin = true};
    thread->marked.start_ns = 0;
    sjp_lock_wait_begin(&attempt, &CALLER_FRAME());
    thread->marked = attempt;
    return 0;
}

int sj_lock_wait_end(const void *lock)
{
    if (is_bad(lock, 0))
        return -EINVAL;
    struct lock_thread *thread = attach();
    if (!thread)
        return 0;
    if (thread->marked.address != (uintptr_t)lock)
        return -ENOENT;

    /* No release may follow, so nothing is put off until one. */
    sjp_lock_wait_end(&thread->marked, OUTCOME_GAVE_UP);
    thread->marked = (struct lock_attempt){0};
    return 0;
}

int sj_lock_acquired(const void *lock)
{
    if (is_bad(lock, 0))
        return -EINVAL;
    if (attach()) {
        struct call_frame caller = CALLER_FRAME();
        sjp_lock_intend((uintptr_t)lock, &caller);
        sjp_lock_taken((uintptr_t)lock, &caller);
    }
    return 0;
}

int sj_lock_releasing(const void *lock, enum sj_lock_kind kind)
{
    if (is_bad(lock, kind))
        return -EINVAL;
    struct lock_thread *thread = attach();
    if (!thread)
        return 0;

    struct lock_release release;
    release.address = (uintptr_t)lock;
    release.family = families[kind];
    release.resumes = false;
    sjp_lock_releasing(&release);
    if (!release.was_held && thread->stack.checks_errors)
        sjp_lock_error(release.address, release.family, ACTIVITY_FOREIGN_UNLOCK, &CALLER_FRAME());
    sjp_lock_released(&release, &CALLER_FRAME());
    return release.was_held ? 0 : -ENOENT;
}
