/* Prints rounds of two times in ns: to walk and intern a waiting child's 20 frames; to copy them.
 */
#include "base/clock.h"
#include "base/file.h"
#include "linux/task.h"
#include "stacks/space.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    OWN_FRAMES = 15,
    ROUNDS = 21,
    REPEATS = 2000,
};

static NEVER_INLINE void descend(int levels)
{
    char locals[100];
    if (levels > 1)
        descend(levels - 1);
    else
        pause();
    __asm__ volatile("" : : "r"(locals) : "memory");
}

static struct registers wait_for_registers(pid_t child)
{
    char line[256] = "";
    do
        usleep(50000);
    while (file_read(task_path(child, 0, "syscall").text, line, sizeof(line)) > 0 && *line == 'r');
    char *pc = strrchr(line, ' ');
    if (!pc)
        return (struct registers){0};
    *pc++ = '\0';
    return registers_at(strtoull(strrchr(line, ' '), NULL, 16), strtoull(pc, NULL, 16));
}

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        descend(OWN_FRAMES);
    static struct segment_writer journal;
    if (child <= 0 || segment_create(&journal, NULL) != 0)
        return 1;

    static struct walk walk;
    static char copy[1 << 16];
    struct stacks *stacks = stacks_open(&journal);
    struct thread_snapshot snapshot = {child, child, 0, wait_for_registers(child), .stopped = true};
    uint64_t sp = snapshot.registers.values[REGISTER_SP];
    stacks_walk(stacks, &snapshot, &walk);
    for (int round = 0; round < ROUNDS && walk.whole; round++) {
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < REPEATS; i++) {
            stacks_walk(stacks, &snapshot, &walk);
            stacks_intern(stacks, &walk);
        }
        int64_t walked_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < REPEATS; i++)
            process_read(child, sp, copy, walk.frames[walk.count - 1].sp - sp);
        printf("%f %f\n", (double)(walked_ns - began_ns) / REPEATS,
               (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - walked_ns) / REPEATS);
    }

    kill(child, SIGKILL);
    return !walk.whole;
}
