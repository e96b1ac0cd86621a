/*
 * Starts and stops, with what they depend on: the switch, the prefixes and the depth limit.
 *
 * Each thread has a copy of those, which it renews when `epoch` has moved, so a call checks one
 * shared word. The shared ones change only in serial code.
 */
#include "mfm/private.h"
#include "private.h"

#include "base/map.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NULL in a program without OpenMP. */
int omp_in_parallel(void) __attribute__((weak));
int omp_get_thread_num(void) __attribute__((weak));
int omp_get_max_threads(void) __attribute__((weak));

struct thread {
    uint64_t epoch;
    uint64_t plain_epoch; /* The same if timers are on and have no prefix, or else 0. */
    uint64_t life;        /* The GPTLinitialize that it was numbered under. */
    int depth;            /* Starts that have not been stopped, those past the limit too. */
    int depth_limit;
    bool on;
    int number;
    size_t prefix_length;
    struct gptl_name own_prefix;
    struct gptl_name name; /* Both prefixes, then the latest name. */
};

static __thread struct thread self __attribute__((tls_model("initial-exec")));
static uint64_t epoch = 1;
static uint64_t life;
static struct gptl_name serial_prefix;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map numbers; /* By thread id. */
static int next_number;

void gptl_settings_changed(void)
{
    __atomic_fetch_add(&epoch, 1, __ATOMIC_RELEASE);
}

static bool in_parallel(void)
{
    return omp_in_parallel && omp_in_parallel();
}

static void note_number(int number)
{
    map_put(&numbers, syscall(SYS_gettid), 0, number);
    self.number = number;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    note_number(0);
    after_fork();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

static void begin_life(int number)
{
    note_number(number);
    self.life = life;
    self.depth = 0;
    self.own_prefix.text[0] = '\0';
}

void gptl_threads_begin(void)
{
    pthread_mutex_lock(&lock);
    life++;
    next_number = omp_get_max_threads ? omp_get_max_threads() : 1;
    serial_prefix.text[0] = '\0';
    begin_life(0);
    pthread_mutex_unlock(&lock);
}

static NEVER_INLINE void renew(void)
{
    int saved_errno = errno;
    self.epoch = ACQUIRE(epoch);
    self.on = gptl_settings.initialized && !LOAD(gptl_settings.disabled);
    self.depth_limit = gptl_settings.depth_limit;
    if (self.life != life) {
        pthread_mutex_lock(&lock);
        begin_life(in_parallel() ? omp_get_thread_num() : next_number++);
        pthread_mutex_unlock(&lock);
    }

    char *end = stpcpy(self.name.text, serial_prefix.text);
    size_t room = GPTL_NAME_BYTES - (end - self.name.text);
    end = mempcpy(end, self.own_prefix.text, strnlen(self.own_prefix.text, room));
    self.prefix_length = end - self.name.text;
    self.plain_epoch = self.on && !self.prefix_length ? self.epoch : 0;
    errno = saved_errno;
}

static ALWAYS_INLINE bool is_on(void)
{
    if (UNLIKELY(self.epoch != LOAD(epoch)))
        renew();
    return self.on;
}

int gptl_thread_number(int64_t tid)
{
    is_on();
    if (!tid)
        return self.number;

    pthread_mutex_lock(&lock);
    int64_t number = map_get(&numbers, tid, 0);
    pthread_mutex_unlock(&lock);
    return (int)known_or(number, -1);
}

int gptl_set_prefix(const char *prefix, size_t length)
{
    if (!is_on())
        return 0;

    bool is_own = in_parallel();
    struct gptl_name *place = is_own ? &self.own_prefix : &serial_prefix;
    *(char *)mempcpy(place->text, prefix, min64((int64_t)length, GPTL_NAME_BYTES)) = '\0';
    if (is_own)
        renew();
    else
        gptl_settings_changed();
    return 0;
}

/* Leaves the whole name in the thread's buffer, and gives its length. */
static size_t add_prefixes(const char *name, size_t length)
{
    size_t room = GPTL_NAME_BYTES - self.prefix_length;
    length = length < room ? length : room;
    __asm__("" : "+r"(length)); /* Knowing its range, GCC copies with a slow `rep movs`. */
    memcpy(self.name.text + self.prefix_length, name, length);
    return self.prefix_length + length;
}

struct gptl_name gptl_full_name(const char *name, size_t length)
{
    struct gptl_name full = {""};
    if (length && is_on())
        memcpy(full.text, self.name.text, add_prefixes(name, length));
    return full;
}

static NEVER_INLINE int refuse(const char *function, const char *name, size_t length, int code)
{
    const char *why = !length           ? "the name is empty"
                      : code == -ENOENT ? "the timer is not on in this thread"
                      : code == -EBUSY  ? "a signal handler interrupted another call"
                                        : "timers are nested too deeply, or are too many";
    return gptl_fail(function, "'%.*s': %s", (int)length, name, why);
}

static NEVER_INLINE int start_any(const char *name, size_t length)
{
    if (!is_on())
        return 0;
    if (!length)
        return refuse("GPTLstart", "", 0, -EINVAL);
    if (++self.depth > self.depth_limit)
        return 0;

    length = add_prefixes(name, length);
    int result = sjp_gptl_start(self.name.text, length);
    return result == 0 ? 0 : refuse("GPTLstart", self.name.text, length, result);
}

static NEVER_INLINE int stop_any(const char *name, size_t length)
{
    if (!is_on())
        return 0;
    if (!length)
        return refuse("GPTLstop", "", 0, -EINVAL);

    if (self.depth <= self.depth_limit) {
        length = add_prefixes(name, length);
        int result = sjp_gptl_stop(self.name.text, length);
        if (result != 0)
            return refuse("GPTLstop", self.name.text, length, result);
    }
    self.depth--;
    return 0;
}

static ALWAYS_INLINE bool is_plain(size_t length)
{
    return self.plain_epoch == LOAD(epoch) && length - 1 < GPTL_NAME_BYTES;
}

static ALWAYS_INLINE int start(const char *name, size_t length)
{
    if (UNLIKELY(!is_plain(length) || self.depth >= self.depth_limit))
        return start_any(name, length);
    self.depth++;
    int result = sjp_gptl_start(name, length);
    return LIKELY(result == 0) ? 0 : refuse("GPTLstart", name, length, result);
}

static ALWAYS_INLINE int stop(const char *name, size_t length)
{
    if (UNLIKELY(!is_plain(length) || self.depth > self.depth_limit))
        return stop_any(name, length);
    int result = sjp_gptl_stop(name, length);
    if (UNLIKELY(result != 0))
        return refuse("GPTLstop", name, length, result);
    self.depth--;
    return 0;
}

int GPTLstart(const char *name)
{
    return start(name, name ? strlen(name) : 0);
}

int GPTLstop(const char *name)
{
    return stop(name, name ? strlen(name) : 0);
}

/* A handle has 4 bytes upstream and 8 in the fork. Finding the name is as quick, and safe in both.
 */
/* NOLINTBEGIN(readability-non-const-parameter) */
int GPTLstart_handle(const char *name, int *handle)
{
    (void)handle;
    return start(name, name ? strlen(name) : 0);
}

int GPTLstop_handle(const char *name, int *handle)
{
    (void)handle;
    return stop(name, name ? strlen(name) : 0);
}
/* NOLINTEND(readability-non-const-parameter) */

int GPTLinit_handle(const char *name, int *handle)
{
    *handle = (int)sj_timer_get(name);
    return *handle ? 0 : gptl_fail(__func__, "the name is empty or too long");
}

/* As Fortran calls them. They are here, so that no second call lies between. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

EXPORTED int gptlstart_(const char *name, int length)
{
    return start(name, trimmed_length(name, length));
}

EXPORTED int gptlstop_(const char *name, int length)
{
    return stop(name, trimmed_length(name, length));
}

EXPORTED int gptlstart_handle_(const char *name, const void *handle, int length)
{
    (void)handle;
    return start(name, trimmed_length(name, length));
}

EXPORTED int gptlstop_handle_(const char *name, const void *handle, int length)
{
    (void)handle;
    return stop(name, trimmed_length(name, length));
}
