/* Starts and stops. The usual call has the name that the runtime's tree expects next. */
#include "mfm.h"

#include "runtime/regions/name_table.h"

#include <errno.h>

static ALWAYS_INLINE bool is_open(const struct thread_state *self, const struct timer *timer)
{
    for (const struct node *node = self ? self->tree.top : NULL; node && node->under;
         node = node->under) {
        if (node->timer == timer)
            return true;
    }
    return false;
}

static ALWAYS_INLINE bool is_running(const struct timer *timer)
{
    return (ACQUIRE(timer->binding) & (TIMER_READY | OPTION_BIT(MFM_STUB_TIMERS))) == TIMER_READY;
}

static ALWAYS_INLINE bool is_stubbed(const struct timer *timer)
{
    /* A timer's own bit is set only by a choice, which wins over the defaults. */
    return LIKELY(LOAD(timer->binding) & OPTION_BIT(MFM_STUB_TIMERS)) ||
           mfm_options(timer) & OPTION_BIT(MFM_STUB_TIMERS);
}

static NEVER_INLINE struct timer *first_sight(const char *function, const char *name, size_t length,
                                              int *result)
{
    struct mfm_name copy;
    name = terminate_name(&copy, name, length);
    if (!mfm_means_all(name))
        return mfm_get(function, name, result);
    *result =
        mfm_mistake(EINVAL, function, name, "that is not the name of one timer; call ignored");
    return NULL;
}

static NEVER_INLINE int start_any(const char *name, size_t length)
{
    static const char function[] = "MFM_TimerStart";
    int result = 0;
    struct timer *timer = timer_find_counted(name, length);
    if (!timer && !(timer = first_sight(function, name, length, &result)))
        return result;
    if (!is_running(timer)) {
        if (is_stubbed(timer))
            return 0;
        mfm_create(timer);
    }
    if (is_open(local.self, timer))
        return mfm_mistake(EALREADY, function, timer->name,
                           "the timer is already started in this thread; call ignored");
    result = sj_enter(timer->handle);
    if (result == -ENOSPC)
        mfm_mistake(ENOSPC, function, NULL, "timers are nested too deeply, or are too many");
    return result;
}

static NEVER_INLINE int stop_any(const char *name, size_t length)
{
    static const char function[] = "MFM_TimerStop";
    int result = 0;
    struct timer *timer = timer_find_counted(name, length);
    if (!timer && !(timer = first_sight(function, name, length, &result)))
        return result;
    /* One that was stubbed while it ran is still closed. */
    if (is_stubbed(timer) && !is_open(local.self, timer))
        return 0;
    result = sj_leave(timer->handle);
    if (result == -ENOENT)
        mfm_mistake(ENOENT, function, timer->name,
                    "the timer was not started in this thread; call ignored");
    return result;
}

/* A stubbed timer has no place in the tree to be guessed from, so each call looks it up. */
static ALWAYS_INLINE bool does_nothing(const char *name, size_t length)
{
    const struct timer *timer = name_table_find(name, length);
    return LIKELY(timer) && is_stubbed(timer) &&
           (LIKELY(!LOAD(timer->nodes)) || !is_open(local.self, timer));
}

static NEVER_INLINE int start(const char *name, size_t length)
{
    length = trimmed_length(name, length);
    const struct thread_state *self = local.self;
    const struct timer *timer = self && self->tree.top ? (*self->tree.guess)->timer : NULL;
    if (!timer || !timer_has_name(timer, name, length))
        return does_nothing(name, length) ? 0 : start_any(name, length);
    if (UNLIKELY(!is_running(timer) || is_open(self, timer)))
        return start_any(name, length);
    return sj_enter(timer->handle);
}

static NEVER_INLINE int stop(const char *name, size_t length)
{
    length = trimmed_length(name, length);
    const struct node *top = local.self ? local.self->tree.top : NULL;
    if (!top || !top->depth || !timer_has_name(top->timer, name, length))
        return does_nothing(name, length) ? 0 : stop_any(name, length);
    return sj_leave(top->handle);
}

int MFM_TimerStart(const char *name)
{
    return LOAD(mfm_all_stubbed) ? 0 : start(name ? name : "", name ? strlen(name) : 0);
}

int MFM_TimerStop(const char *name)
{
    return LOAD(mfm_all_stubbed) ? 0 : stop(name ? name : "", name ? strlen(name) : 0);
}

/* As Fortran calls them. They are here, so that no second call lies between. */
SJ_API void mfm_timerstart_(const char *name, size_t length);
SJ_API void mfm_timerstop_(const char *name, size_t length);

void mfm_timerstart_(const char *name, size_t length)
{
    if (UNLIKELY(!LOAD(mfm_all_stubbed)))
        start(name, length);
}

void mfm_timerstop_(const char *name, size_t length)
{
    if (UNLIKELY(!LOAD(mfm_all_stubbed)))
        stop(name, length);
}

int MFM_TimerReset(const char *name)
{
    struct mfm_name copy;
    name = terminate_name(&copy, name, name ? strlen(name) : 0);
    int result = 0;
    if (LOAD(mfm_all_stubbed))
        return 0;
    if (mfm_means_all(name))
        return sj_reset_all();
    return mfm_find("MFM_TimerReset", name, &result) ? sj_reset(name) : result;
}

int MFM_TimerStamp(double *stamp)
{
    if (!stamp)
        return mfm_mistake(EINVAL, "MFM_TimerStamp", NULL, "the pointer is null; call ignored");
    *stamp = (double)sj_now_ns() / (double)NS_PER_S;
    return 0;
}
