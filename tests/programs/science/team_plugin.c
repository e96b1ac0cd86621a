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
