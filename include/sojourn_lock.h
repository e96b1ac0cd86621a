/*
 * For the authors of locks: these calls make a lock of your own appear in Sojourn's reports as
 * pthread's do. The lock is known by its address alone, and is never read or written.
 *
 * Functions return 0 or a negative errno, and leave errno alone.
 */
#ifndef SOJOURN_LOCK_H
#define SOJOURN_LOCK_H

#include "sojourn.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sj_lock_kind {
    SJ_LOCK_SPIN,  /* Never sleeps. */
    SJ_LOCK_MUTEX, /* May spin, sleep, or both; as may the next two. */
    SJ_LOCK_READ,
    SJ_LOCK_WRITE
};

/* Names any lock, pthread's too. The name is copied. -ENOSPC past 65,536 calls in a process. */
SJ_API int sj_lock_name(const void *lock, const char *name);

/*
 * Bracket a wait: begin when the first attempt has failed, and end on getting the lock or giving
 * up. A thread marks one wait at a time. An end without its begin gives -ENOENT.
 */
SJ_API int sj_lock_wait_begin(const void *lock, enum sj_lock_kind kind);
SJ_API int sj_lock_wait_end(const void *lock);

/*
 * Optional, for holders, hold times and deadlocks: call one after every acquisition and the other
 * before every release. They read no clock unless hold times were asked for.
 */
SJ_API int sj_lock_acquired(const void *lock);
SJ_API int sj_lock_releasing(const void *lock, enum sj_lock_kind kind);

#ifdef __cplusplus
}
#endif

#endif
