#include "mfm.h"

#include "runtime/counters/counters.h"
#include "runtime/regions/gptl.h"

#include <errno.h>
#include <stdarg.h>

#undef MFM_TimerInit

enum {
    CREATION_NAPS = 1000
};

#define CREATION_NAP_NS (100 * NS_PER_US)

const struct mfm_measure mfm_measures[MEASURE_COUNT] = {
    {MFM_USRSYS, "user_time", "user (s)", true},
    {MFM_USRSYS, "system_time", "system (s)", true},
    {MFM_LD1CACHE_MISS, "l1d-misses", "L1 misses"},
    {MFM_LD2CACHE_MISS, "l2-misses", "L2 misses"},
    {MFM_CYCLES, "cycles", "cycles"},
    {MFM_ELAPSED, "elapsed-cycles", "elapsed cycles"},
    {MFM_FP_INSTR, "fp-instructions", "FP instr"},
    {MFM_LOADSTORE_INSTR, "loads-stores", "load/store instr"},
    {MFM_INSTR, "instructions", "instr"},
    {MFM_STALL, "stall-cycles", "stall cycles"},
};

bool mfm_all_stubbed;
unsigned mfm_defaults = OPTION_BIT(MFM_WALL);
static bool some_timer_runs; /* Whatever the defaults say. */

static void set_events(const struct timer *timer, unsigned options)
{
    const char *events[MEASURE_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (options & OPTION_BIT(mfm_measures[i].option))
            events[count++] = mfm_measures[i].event;
    }
    sjp_timer_set_events(timer->handle, events, count);
}

static unsigned counted(unsigned options)
{
    return options & OPTION_MASK & ~(OPTION_BIT(MFM_WALL) | OPTION_BIT(MFM_STUB_TIMERS));
}

void mfm_create(struct timer *timer)
{
    STORE(some_timer_runs, true);
    unsigned word = LOAD(timer->binding);
    unsigned options = mfm_with_defaults(word);
    unsigned created =
        (word & TIMER_OF_GPTL) | options | TIMER_CREATED | (counted(options) ? 0 : TIMER_READY);
    if (!(word & TIMER_CREATED) &&
        __atomic_compare_exchange_n(&timer->binding, &word, created, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED)) {
        if (counted(options))
            set_events(timer, options);
    } else {
        /* Another of the team came first. The wait is bounded, since a fork can lose that one. */
        int saved_errno = errno;
        for (int nap = 0; nap < CREATION_NAPS && !(ACQUIRE(timer->binding) & TIMER_READY); nap++)
            nanosleep(&(struct timespec){.tv_nsec = CREATION_NAP_NS}, NULL);
        errno = saved_errno;
    }
    __atomic_fetch_or(&timer->binding, TIMER_READY, __ATOMIC_RELEASE);
}

static int check_name(const char *function, const char *name)
{
    if (!*name)
        return mfm_mistake(EINVAL, function, NULL, "the name is empty; call ignored");
    if (strlen(name) > SJ_NAME_MAX)
        return mfm_mistake(ENAMETOOLONG, function, name,
                           "the name is longer than %d bytes; call ignored", SJ_NAME_MAX);
    return 0;
}

struct timer *mfm_get(const char *function, const char *name, int *result)
{
    struct timer *timer = NULL;
    int entered = runtime_enter();
    if (entered < 0) {
        STORE(mfm_all_stubbed, runtime_is_off());
        *result = runtime_refusal(entered);
        return NULL;
    }
    *result = *name && strlen(name) <= SJ_NAME_MAX ? timer_get(name, &timer) : -EINVAL;
    runtime_leave();
    if (*result == -EINVAL)
        *result = check_name(function, name);
    else if (*result < 0)
        mfm_mistake(-*result, function, NULL, "there is no room for more names; call ignored");
    return timer;
}

struct timer *mfm_find(const char *function, const char *name, int *result)
{
    struct timer *timer = timer_find(name);
    *result = 0;
    if (timer && (LOAD(timer->binding) || ACQUIRE(timer->nodes)))
        return timer;
    if (runtime_is_off() || mfm_options(NULL) & OPTION_BIT(MFM_STUB_TIMERS))
        return NULL;
    *result = check_name(function, name);
    if (*result == 0)
        *result = mfm_mistake(ENOENT, function, name, "there is no such timer; call ignored");
    return NULL;
}

struct choice {
    unsigned chosen;
    unsigned on;
};

/* A 0 with more after it is no end: where Fortran types implicitly, it is a misspelt option. */
static bool is_end(const int *words, size_t count)
{
    while (count && !words[count - 1])
        count--;
    return !count;
}

/* A bad pair is left out, and the others count. */
static int read_choice(const char *name, const int *words, size_t count, struct choice *choice)
{
    static const char function[] = "MFM_TimerInit";
    static const char *const names[OPTION_COUNT] = {
        "MFM_STUB_TIMERS",     "MFM_USRSYS", "MFM_WALL",    "MFM_LD1CACHE_MISS",
        "MFM_LD2CACHE_MISS",   "MFM_CYCLES", "MFM_ELAPSED", "MFM_FP_INSTR",
        "MFM_LOADSTORE_INSTR", "MFM_INSTR",  "MFM_STALL"};
    int result = 0;
    for (size_t i = 0; i < count && !is_end(words + i, count - i); i += 2) {
        int option = words[i];
        if (option < MFM_STUB_TIMERS || option > MFM_STALL) {
            result =
                mfm_mistake(EINVAL, function, name, "unknown option %d; it is ignored", option);
        } else if (i + 1 == count) {
            result = mfm_mistake(EINVAL, function, name, "%s has no value; it is ignored",
                                 names[option - MFM_STUB_TIMERS]);
        } else if (words[i + 1] != 0 && words[i + 1] != 1) {
            result = mfm_mistake(EINVAL, function, name,
                                 "the value of %s must be 0 or 1, not %d; it is ignored",
                                 names[option - MFM_STUB_TIMERS], words[i + 1]);
        } else {
            choice->chosen |= OPTION_BIT(option);
            choice->on = (choice->on & ~OPTION_BIT(option)) | (words[i + 1] * OPTION_BIT(option));
        }
    }
    return result;
}

static void apply_to_timer(struct timer *timer, struct choice choice)
{
    unsigned before = LOAD(timer->binding);
    unsigned after = (before & ~choice.chosen) | choice.on | choice.chosen << CHOSEN_SHIFT;
    STORE(timer->binding, after | TIMER_NAMED);
    if (choice.chosen & ~choice.on & OPTION_BIT(MFM_STUB_TIMERS))
        STORE(some_timer_runs, true);
    if (before & TIMER_CREATED && counted(before) != counted(after))
        set_events(timer, after);
}

int sjp_mfm_init(const char *name, const int *words, size_t count)
{
    int result = 0;
    struct timer *timer = mfm_means_all(name) ? NULL : mfm_get("MFM_TimerInit", name, &result);
    if (!timer && !mfm_means_all(name))
        return result;
    struct choice choice = {0};
    result = read_choice(name, words, count, &choice);
    if (timer)
        apply_to_timer(timer, choice);
    else
        STORE(mfm_defaults, (LOAD(mfm_defaults) & ~choice.chosen) | choice.on);
    STORE(mfm_all_stubbed,
          LOAD(mfm_defaults) & OPTION_BIT(MFM_STUB_TIMERS) && !LOAD(some_timer_runs));
    return result;
}

int MFM_TimerInit(const char *name, ...)
{
    int words[MFM_WORD_LIMIT];
    size_t count = 0;
    va_list arguments;
    va_start(arguments, name);
    while (count < MFM_WORD_LIMIT) {
        int word = va_arg(arguments, int); /* NOLINT(clang-analyzer-valist.Uninitialized) */
        if (word == MFM_END_OF_OPTIONS_ || (!word && count % 2 == 0))
            break;
        words[count++] = word;
    }
    va_end(arguments);
    struct mfm_name copy;
    return sjp_mfm_init(terminate_name(&copy, name, name ? strlen(name) : 0), words, count);
}
