/*
 * launcher HOW COMMAND...: a static parent. HOW is "plain", "filter", "no-perf" for a filter that
 * kills for perf_event_open, "container" for that with privileges kept, or a root to change to.
 */
#include "filters.h"
#include "support/scenario.h"

int main(int argc, char **argv)
{
    struct sock_filter steps[] = {LOAD_NUMBER, ON(SYS_ftruncate, KILL_PROCESS),
                                  ON(SYS_prctl, KILL_PROCESS), ANSWER(ALLOW)};
    struct sock_filter no_perf[] = {LOAD_NUMBER, ON(SYS_perf_event_open, KILL_PROCESS),
                                    ANSWER(ALLOW)};
    CHECK(argc > 2);
    if (strcmp(argv[1], "filter") == 0)
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && INSTALL_RAW(steps) == 0);
    else if (strcmp(argv[1], "no-perf") == 0)
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && INSTALL_RAW(no_perf) == 0);
    else if (strcmp(argv[1], "container") == 0)
        CHECK(INSTALL_RAW(no_perf) == 0);
    else if (strcmp(argv[1], "plain") != 0)
        CHECK(chroot(argv[1]) == 0);
    execvp(argv[2], argv + 2);
    return 127;
}
