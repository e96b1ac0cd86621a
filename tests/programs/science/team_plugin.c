#include <sojourn.h>

int omp_get_thread_num(void);
int run_team(void);

/* Gives 1 + 2 only if the library that starts the team is the one that numbers its threads. */
int run_team(void)
{
    SJ_SCOPE("plugin");
    int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
        SJ_SCOPE("work");
        sum += omp_get_thread_num();
    }
    return sum;
}

/* The loader's lock is held here, so a worker that starts a team of its own must not need it. */
__attribute__((constructor)) static void nest_teams(void)
{
    int count = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp parallel for num_threads(2) schedule(dynamic)
        for (int i = 0; i < 4; i++)
            __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    }
    if (count != 4)
        __builtin_trap();
}
