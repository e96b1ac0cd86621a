#include "instruments/locks/bpf/frames.h"

#include <fnmatch.h>
#include <string.h>

/* By name, since the sections that hold these differ between versions and architectures. */
static const char *const spinning_code[] = {"*queued_*lock_slowpath", "_raw_*lock*",
                                            "do_raw_*lock*", "raw_spin_rq_lock*", NULL};

static const char *const sleeping_code[] = {
    "mutex_lock*",      "_mutex_lock*",      "__mutex_lock*",
    "mutex_*spin*",     "ww_mutex_lock*",    "__ww_mutex_lock*",
    "rt_mutex_*lock*",  "__rt_mutex_*lock*", "rt_*_lock",
    "rtlock_slowlock*", "*rwbase_*_lock",    "rwsem_down_*",
    "rwsem_*spin*",     "osq_lock",          "down",
    "down_*",           "__down*",           "___down_common",
    "*percpu_down_*",   "percpu_rwsem_wait", NULL};

static const char *const spin_loops[] = {
    "osq_lock",
    "mutex_spin_on_owner",
    "mutex_optimistic_spin",
    "rwsem_spin_on_owner",
    "rwsem_optimistic_spin",
    "rwsem_down_write_slowpath",
    "queued_spin_lock_slowpath",
    "native_queued_spin_lock_slowpath",
    "__pv_queued_spin_lock_slowpath",
    "queued_read_lock_slowpath",
    "queued_write_lock_slowpath",
};

static bool frame_is(const struct kernel_symbols *symbols, struct frames frames, size_t index,
                     const char *const *patterns)
{
    const struct kernel_symbol *symbol =
        kernel_symbol_at(symbols, frames.addresses[index] - (index > 0));
    for (; symbol && *patterns; patterns++) {
        if (fnmatch(*patterns, symbol->name, 0) == 0)
            return true;
    }
    return false;
}

static size_t first_frame(const struct kernel_symbols *symbols, struct frames frames,
                          const char *const *patterns)
{
    size_t index = 0;
    while (index < frames.count && !frame_is(symbols, frames, index, patterns))
        index++;
    return index;
}

size_t frames_find_caller(const struct kernel_symbols *symbols, struct frames frames,
                          bool spinning_lock)
{
    const char *const *own_code = spinning_lock ? spinning_code : sleeping_code;
    size_t index = first_frame(symbols, frames, own_code);
    while (index < frames.count && frame_is(symbols, frames, index, own_code))
        index++;
    return index;
}

enum wait_kind frames_spin_kind(const struct kernel_symbols *symbols, struct frames frames)
{
    static const char *const spinlock[] = {"*queued_spin_lock_slowpath", NULL};
    static const char *const shared[] = {"rwsem_*", "queued_*_lock_slowpath", NULL};
    if (frames.count && frame_is(symbols, frames, 0, spinlock))
        return KIND_SPINLOCK;
    /* Mutexes and rwsems both queue in osq_lock, so there the next frame decides. */
    frames.count = frames.count < 2 ? frames.count : 2;
    return first_frame(symbols, frames, shared) < frames.count ? KIND_RW_SPIN : KIND_MUTEX_SPIN;
}

bool frames_begin_in_spinlock(const struct kernel_symbols *symbols, struct frames frames)
{
    return frames.count && frame_is(symbols, frames, 0, spinning_code);
}

size_t frames_spin_loops(const struct kernel_symbols *symbols,
                         struct kernel_range ranges[RANGE_LIMIT])
{
    size_t count = 0;
    FOR_EACH(symbol, &symbols->by_address) {
        for (size_t i = 0; i < COUNT_OF(spin_loops) && count < RANGE_LIMIT; i++) {
            if (symbol->name[0] == spin_loops[i][0] && strcmp(symbol->name, spin_loops[i]) == 0)
                ranges[count++] = (struct kernel_range){symbol->start, symbol->end};
        }
    }
    return count;
}
