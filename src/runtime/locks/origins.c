/*
 * Where locks were initialised, which names those that have no symbol. The table has a fixed size
 * and no lock. A lock that it loses, or whose entry is being rewritten, goes by its address.
 */
#include "runtime/locks/state.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    WAYS = 4,
    SETS = 1 << 15,
    LOCK_BYTES = 64,
    BEING_WRITTEN = 1,
};

struct origin {
    uintptr_t address;
    uint64_t frames[ORIGIN_FRAMES];
};

static struct origin (*table)[WAYS];

/* Neighbouring locks share a page of the table, so that few pages are ever touched. */
static struct origin *set_of(uintptr_t address)
{
    uintptr_t line = address / LOCK_BYTES;
    return ACQUIRE(table)[(line + hash_pair(line / SETS, 0)) % SETS];
}

static bool make_table(void)
{
    if (ACQUIRE(table))
        return true;
    int saved_errno = errno;
    struct origin(*none)[WAYS] = NULL;
    void *made = mmap(NULL, SETS * sizeof(*table), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made != MAP_FAILED && !__atomic_compare_exchange_n(&table, &none, made, false,
                                                           __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        munmap(made, SETS * sizeof(*table));
    errno = saved_errno;
    return ACQUIRE(table);
}

static struct origin *find_in(struct origin *set, uintptr_t address)
{
    for (int way = 0; way < WAYS; way++) {
        if (ACQUIRE(set[way].address) == address)
            return &set[way];
    }
    return NULL;
}

void sjp_lock_created(uintptr_t address, const struct call_frame *caller)
{
    if (!LOAD(locks.measuring) || (caller ? !make_table() : !ACQUIRE(table)))
        return;

    struct origin *set = set_of(address);
    struct origin *origin = find_in(set, address);
    if (!caller) {
        if (origin)
            STORE(origin->address, 0);
        return;
    }
    origin = origin ? origin : find_in(set, 0);
    origin = origin ? origin : &set[hash_pair(address, 0) % WAYS];
    if (__atomic_exchange_n(&origin->address, BEING_WRITTEN, __ATOMIC_ACQUIRE) == BEING_WRITTEN)
        return;
    struct call_frame frame = *caller;
    unwind_site(&frame, origin->frames, ORIGIN_FRAMES, NULL, &(bool){false});
    RELEASE(origin->address, address);
}

void lock_origin_of(uintptr_t address, uint64_t frames[ORIGIN_FRAMES])
{
    const struct origin *origin =
        address >= PSEUDO_ADDRESSES && ACQUIRE(table) ? find_in(set_of(address), address) : NULL;
    for (int i = 0; i < ORIGIN_FRAMES; i++)
        frames[i] = origin && (i == 0 || frames[i - 1]) ? ACQUIRE(origin->frames[i]) : 0;
    if (origin && LOAD(origin->address) != address)
        frames[0] = 0;
}
