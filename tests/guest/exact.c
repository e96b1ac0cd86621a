/*
 * Regions around a loop whose instructions are known.
 *
 *   exact direct | read   checks that regions count them exactly, up to a constant
 *   exact shared          checks scaled counts, with more events than counters
 *   exact N               just runs N instructions
 */
#include <sojourn.h>

#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define EVENT "instructions:u"

static void run(int64_t instructions)
{
    int64_t turns = instructions / 2;
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
}

/* Not static, so that the compiler makes no copy of it for one call. */
__attribute__((noinline)) int64_t count(int64_t instructions, const char *event)
{
    int64_t before;
    int64_t after;
    sj_timer timer = sj_timer_get("loop");
    if (sj_query_event("loop", event, SJ_THIS_THREAD, &before) < 0)
        before = 0;
    sj_enter(timer);
    run(instructions);
    sj_leave(timer);
    return sj_query_event("loop", event, SJ_THIS_THREAD, &after) == 0 ? after - before : -1;
}

/* From here on a counter can be read only directly. */
static bool forbid_reading(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {sizeof(rules) / sizeof(rules[0]), rules};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static bool check_exact(bool direct)
{
    sj_set_events("cycles," EVENT);
    /* The first calls learn their way, and take longer ones. */
    for (int call = 0; call < 3; call++)
        count(2, EVENT);
    if (direct && !forbid_reading())
        return false;
    int64_t constant = count(2, EVENT) - 2;
    bool exact = constant > 0 && constant < 2000;
    for (int64_t instructions = 10; instructions <= 100000000; instructions *= 10) {
        int64_t counted = count(instructions, EVENT);
        printf("%" PRId64 " instructions count as %" PRId64 "\n", instructions, counted);
        exact &= counted == instructions + constant;
    }
    return exact;
}

static bool check_shared(void)
{
    enum {
        EVENTS = 12,
        INSTRUCTIONS = 400000000
    };
    char list[EVENTS * 32] = "";
    for (int i = 0; i < EVENTS; i++)
        sprintf(list + strlen(list), "instructions/name=i%d/u,", i);
    bool close = sj_set_events(list) == 0 && count(INSTRUCTIONS, "i0") > 0;
    for (int i = 0; i < EVENTS; i++) {
        int64_t counted;
        sprintf(list, "i%d", i);
        sj_query_event("loop", list, SJ_THIS_THREAD, &counted);
        printf("%s: %" PRId64 "\n", list, counted);
        close &= llabs(counted - INSTRUCTIONS) < INSTRUCTIONS / 100;
    }
    return close;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "shared") == 0)
        return !check_shared();
    if (strcmp(argv[1], "direct") == 0 || strcmp(argv[1], "read") == 0)
        return !check_exact(*argv[1] == 'd');
    run(strtoll(argv[1], NULL, 10));
    return 0;
}
