/* The runtime's lock and memory, which cannot come from libc: its own may be what is measured. */
#include "runtime/runtime.h"

#include "runtime/guards/guards.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED
};
enum {
    FIRST_BLOCK_BYTES = 64 << 10,
    LARGEST_BLOCK_BYTES = 4 << 20,
    STATIC_BYTES = 1024
};

/* Enough for a process with one thread and no regions, which then needs no mapping. */
static _Alignas(SEGMENT_LINE_BYTES) char static_block[STATIC_BYTES];

static struct {
    char *next;
    size_t left;
    size_t block_bytes;
    bool static_taken;
} arena;

/* Unless the process has one thread: what the lock's holder had blocked before. */
static struct {
    bool is_saved;
    uint64_t mask;
} holder_signals;

/*
 * A collector that stops the world with signals must not catch a thread with the lock: those that
 * wait for it could be the collector itself, or have that signal blocked.
 */
void runtime_lock(void)
{
    DEBUG_ASSERT(!local.fast);
    bool blocks = !__libc_single_threaded;
    uint64_t mask = blocks ? signals_block() : 0;

    int expected = UNLOCKED;
    if (!__atomic_compare_exchange_n(&runtime.lock, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED)) {
        while (__atomic_exchange_n(&runtime.lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
            syscall(SYS_futex, &runtime.lock, FUTEX_WAIT_PRIVATE, CONTENDED, NULL);
    }
    holder_signals.is_saved = blocks;
    holder_signals.mask = mask;
}

void runtime_unlock(void)
{
    DEBUG_ASSERT(LOAD(runtime.lock) != UNLOCKED);
    bool restores = holder_signals.is_saved;
    uint64_t mask = holder_signals.mask;
    if (__atomic_exchange_n(&runtime.lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        syscall(SYS_futex, &runtime.lock, FUTEX_WAKE_PRIVATE, 1);
    if (restores)
        signals_restore(mask);
}

static void *map_block(size_t size)
{
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block != MAP_FAILED)
        return block;
    runtime_count_drop(DROP_NO_SPACE);
    return NULL;
}

void *runtime_allocate(size_t size)
{
    DEBUG_ASSERT(LOAD(runtime.lock) != UNLOCKED);
    size = round_up(size, SEGMENT_LINE_BYTES);
    if (size > FIRST_BLOCK_BYTES / 2)
        return map_block(size);
    if (!arena.static_taken) {
        arena.static_taken = true;
        arena.next = static_block;
        arena.left = sizeof(static_block);
    }

    if (size > arena.left) {
        size_t block_bytes =
            clamp64((int64_t)arena.block_bytes * 2, FIRST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
        char *block = map_block(block_bytes);
        if (!block)
            return NULL;
        arena.next = block;
        arena.left = arena.block_bytes = block_bytes;
    }

    arena.next += size;
    arena.left -= size;
    return arena.next - size;
}

void runtime_forget_memory(void)
{
    if (runtime.lock != UNLOCKED)
        arena.left = 0;
    runtime.lock = UNLOCKED;
}

void *runtime_obtain(size_t size)
{
    runtime_lock();
    void *memory = runtime_allocate(size);
    runtime_unlock();
    return memory;
}

void *runtime_append(size_t size)
{
    runtime_lock();
    void *record = segment_append(&runtime.segment, size);
    runtime_unlock();
    return record;
}

void runtime_count_drop(enum segment_drop drop)
{
    if (ACQUIRE(runtime.phase) == RUNTIME_RUNNING && !runtime_was_forked())
        __atomic_fetch_add(&runtime.segment.header->drops[drop], 1, __ATOMIC_RELAXED);
}
