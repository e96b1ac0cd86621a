/*
 * many_regions GROUPS CALLS: makes GROUPS groups of 99 regions, each called CALLS times with
 * durations over three orders of magnitude, and prints how much its resident memory grew.
 */
#include <sojourn.h>

#include <stdlib.h>
#include <string.h>

static long resident_kb(void)
{
    char line[256];
    long kb = 0;
    FILE *rollup = fopen("/proc/self/smaps_rollup", "re");
    while (rollup && fgets(line, sizeof(line), rollup)) {
        if (strncmp(line, "Rss:", 4) == 0)
            kb = strtol(line + 4, NULL, 10);
    }
    if (rollup)
        fclose(rollup);
    return kb;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long groups = strtol(argv[1], NULL, 10);
    long calls = strtol(argv[2], NULL, 10);
    sj_start("warm");
    sj_stop("warm");
    long before_kb = resident_kb();
    for (long group = 0; group < groups; group++) {
        char outer[32];
        snprintf(outer, sizeof(outer), "group_%ld", group);
        sj_start(outer);
        for (int member = 0; member < 99; member++) {
            char name[32];
            snprintf(name, sizeof(name), "physics_step_%04d", member);
            for (long call = 0; call < calls; call++) {
                sj_start(name);
                for (int64_t end = sj_now_ns() + (call < 11 ? 20 << call : 0); sj_now_ns() < end;)
                    continue;
                sj_stop(name);
            }
        }
        sj_stop(outer);
    }
    printf("grown_kb %ld\n", resident_kb() - before_kb);
    return 0;
}
