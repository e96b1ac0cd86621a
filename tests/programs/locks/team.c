/* One wait on each of OpenMP's locks and barriers. Both a program and a library. */
#include "stage.h"

#include <omp.h>

static omp_lock_t team_lock;
static omp_nest_lock_t team_nest;
static struct arrival arrival;
static int turn;

static void follow(int step)
{
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) < step)
        usleep(200);
    arrive(&arrival);
}

static void lead(int step)
{
    __atomic_store_n(&turn, step, __ATOMIC_RELEASE);
    await(&arrival);
}

static VISIBLE void first_thread(void)
{
    omp_set_lock(&team_lock);
    lead(1);
    omp_unset_lock(&team_lock);
    omp_set_nest_lock(&team_nest);
    if (omp_test_nest_lock(&team_nest) != 2)
        abort();
    lead(2);
    omp_unset_nest_lock(&team_nest);
    omp_unset_nest_lock(&team_nest);
#pragma omp critical
    lead(3);
#pragma omp critical(tally)
    lead(4);
    lead(5);
}

static VISIBLE void second_thread(void)
{
    follow(1);
    omp_set_lock(&team_lock);
    omp_unset_lock(&team_lock);
    follow(2);
    omp_set_nest_lock(&team_nest);
    omp_unset_nest_lock(&team_nest);
    follow(3);
#pragma omp critical
    getpid();
    follow(4);
#pragma omp critical(tally)
    getpid();
    follow(5);
}

static void check_exclusion(void)
{
    long double wide = 0; /* Too wide for an atomic instruction, so libgomp takes a lock. */
    long sum = 0;
#pragma omp parallel num_threads(3)
    for (int i = 0; i < 10000; i++) {
#pragma omp atomic
        wide += 1;
        if (getenv("TASKS") && i < 10) {
#pragma omp task shared(sum) firstprivate(i)
            __atomic_fetch_add(&sum, i, __ATOMIC_RELAXED);
        }
    }
    if (wide != 30000 || sum != (getenv("TASKS") ? 135 : 0))
        abort();
}

void stage(void);

void stage(void)
{
    turn = 0;
    omp_init_lock(&team_lock);
    omp_init_nest_lock(&team_nest);
    check_exclusion();
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            first_thread();
        else
            second_thread();
#pragma omp barrier
        if (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) < 5)
            abort();
        if (omp_get_thread_num() == 0)
            lead(6);
        else
            follow(6);
    }
}

/* The loader's lock is held here, so a worker that needed it would never return. */
__attribute__((constructor)) static void while_loading(void)
{
    if (getenv("WHILE_LOADING"))
        stage();
}

int main(void)
{
    stage();
    return 0;
}
