/* One rank of a model with 200 regions, whose calls vary in length as real ones do. */
#include <sojourn.h>

enum {
    STEPS = 100,
    COMPONENTS = 20,
    ROUTINES = 9,
    SHORTEST_NS = 5000,
};

int main(void)
{
    unsigned random = 1;
    char component[32];
    char routine[32];
    for (int call = 0; call < STEPS * COMPONENTS; call++) {
        snprintf(component, sizeof(component), "component_%d", call % COMPONENTS);
        sj_start(component);
        for (int i = 0; i < ROUTINES; i++) {
            snprintf(routine, sizeof(routine), "routine_%d_%d", call % COMPONENTS, i);
            random = random * 1103515245 + 12345;
            sj_start(routine);
            int64_t end_ns = sj_now_ns() + SHORTEST_NS + (random >> 8) % (2 * SHORTEST_NS);
            while (sj_now_ns() < end_ns)
                continue;
            sj_stop(routine);
        }
        sj_stop(component);
    }
    return 0;
}
