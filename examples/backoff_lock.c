/*
 * A spinlock with exponential backoff that shows up in Sojourn's reports.
 *
 *   sojourn run -- build/examples/backoff_lock
 *
 * With backoff, the number of turns round the loop says nothing about the time lost. So the wait
 * is marked once at each end, and Sojourn measures it in nanoseconds.
 */
#include <pthread.h>
#include <sojourn.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    THREADS = 2,
    DEPOSITS = 20000,
    PREPARE_NS = 3000,
    DEPOSIT_NS = 5000,
    LONGEST_BACKOFF = 4096,
};

struct spinlock {
    atomic_bool taken;
};

static void back_off(unsigned turns)
{
    while (turns-- > 0)
        atomic_signal_fence(memory_order_seq_cst);
}

/* Functions named like this one are skipped when callers are named. */
static void spin_lock(struct spinlock *lock)
{
    if (atomic_exchange_explicit(&lock->taken, true, memory_order_acquire)) {
        sj_lock_wait_begin(lock, SJ_LOCK_SPIN);
        unsigned turns = 1;
        while (atomic_exchange_explicit(&lock->taken, true, memory_order_acquire)) {
            back_off(turns);
            turns = turns < LONGEST_BACKOFF ? turns * 2 : turns;
        }
        sj_lock_wait_end(lock);
    }
    sj_lock_acquired(lock);
}

static void spin_unlock(struct spinlock *lock)
{
    sj_lock_releasing(lock, SJ_LOCK_SPIN);
    atomic_store_explicit(&lock->taken, false, memory_order_release);
}

struct account {
    struct spinlock lock;
    long balance;
};

static void compute(int64_t ns)
{
    for (int64_t end_ns = sj_now_ns() + ns; sj_now_ns() < end_ns;)
        continue;
}

static void deposit(struct account *account)
{
    spin_lock(&account->lock);
    compute(DEPOSIT_NS);
    account->balance++;
    spin_unlock(&account->lock);
}

static void *work(void *account)
{
    for (int i = 0; i < DEPOSITS; i++) {
        compute(PREPARE_NS);
        deposit(account);
    }
    return NULL;
}

int main(void)
{
    struct account account = {0};
    sj_lock_name(&account.lock, "account");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &account);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return account.balance != (long)THREADS * DEPOSITS;
}
