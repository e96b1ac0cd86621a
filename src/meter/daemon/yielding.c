#include "meter/daemon/yielding.h"

#include "base/clock.h"
#include "base/text.h"
#include "linux/task.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLAIM_NS NS_PER_S
#define SEARCH_GAP_NS (400 * NS_PER_MS) /* So, at every second check. */
#define QUIET_SEARCH_GAP_NS (10 * NS_PER_S)

enum {
    CLAIM_LIMIT = 1024,
    /* A change is signalled just before it is made, so one search may come too early. */
    SEARCHES_PER_CHANGE = 2,
};

bool yielding_init(struct yielding *yielding, struct rotation *rotation)
{
    yielding->rotation = rotation;
    yielding->searches_owed = 1;
    yielding->held = calloc(rotation->cpu_count, sizeof(*yielding->held));
    for (size_t i = 0; i < rotation->entry_count; i++) {
        if (counter_is_hardware(rotation->entries[i].condition))
            yielding->hardware |= ENTRY_BIT(i);
    }
    if (yielding->hardware)
        holders_open(&yielding->finder, &yielding->blindness);
    return yielding->held;
}

void yielding_free(struct yielding *yielding)
{
    holders_close(yielding->finder);
    ARRAY_FREE(&yielding->claims);
    free(yielding->held);
}

static void apply(struct yielding *yielding)
{
    for (int cpu = 0; cpu < yielding->rotation->cpu_count; cpu++) {
        entry_set entries = yielding->held[cpu];
        for (size_t i = 0; entries != yielding->hardware && i < yielding->claims.count; i++) {
            if (cpus_has(&yielding->claims.items[i].cpus, cpu))
                entries = yielding->hardware;
        }
        rotation_withhold(yielding->rotation, cpu, entries);
    }
}

static struct claim *find_claim(struct yielding *yielding, int pid)
{
    FOR_EACH(claim, &yielding->claims) {
        if (claim->pid == pid)
            return claim;
    }
    struct claim *claim =
        yielding->claims.count < CLAIM_LIMIT ? ARRAY_PUSH(&yielding->claims) : NULL;
    if (claim)
        claim->pid = pid;
    /* With no room for another, it shares the latest. */
    return claim || !yielding->claims.count ? claim
                                            : &yielding->claims.items[yielding->claims.count - 1];
}

void yielding_claim(struct yielding *yielding, int pid, int cpu)
{
    struct claim *claim = yielding->hardware ? find_claim(yielding, pid) : NULL;
    if (!claim)
        return;
    claim->made_ns = clock_now_ns();
    if (cpu == EVERY_CPU)
        memset(&claim->cpus, 0xff, sizeof(claim->cpus));
    else
        cpus_add(&claim->cpus, cpu);
    apply(yielding);
}

static bool has_ended(int pid)
{
    int descriptor = (int)syscall(SYS_pidfd_open, pid, 0);
    if (descriptor < 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    bool ended = poll(&(struct pollfd){descriptor, POLLIN}, 1, 0) > 0;
    close(descriptor);
    return ended;
}

/* True also if its files cannot be seen. */
static bool may_have_events(int pid)
{
    static const char wanted[] = "anon_inode:[perf_event]";
    DIR *folder = opendir(task_path(pid, 0, "fd").text);
    if (!folder)
        return true;

    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        char target[sizeof(wanted)] = "";
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);
        found = length < 0 ? errno == EACCES : strcmp(target, wanted) == 0;
    }
    closedir(folder);
    return found;
}

static bool is_over(const struct yielding *yielding, struct claim *claim, int64_t now_ns)
{
    /* The pid is 0 for a process of an outer namespace. */
    if (claim->pid > 0 && has_ended(claim->pid))
        return true;
    if (now_ns - claim->made_ns < CLAIM_NS)
        return false;
    claim->made_ns = now_ns;
    return yielding->finder || claim->pid <= 0 || !may_have_events(claim->pid);
}

static void note_holder(void *context, const struct holder *holder)
{
    struct yielding *yielding = context;
    const struct rotation *rotation = yielding->rotation;
    entry_set wanted = 0;
    for (size_t i = 0; i < rotation->entry_count; i++) {
        if (yielding->hardware & ENTRY_BIT(i) &&
            counter_competes(rotation->entries[i].condition, holder))
            wanted |= ENTRY_BIT(i);
    }
    if (!wanted)
        return;

    yielding->holder = *holder;
    for (int cpu = 0; cpu < rotation->cpu_count; cpu++) {
        if (holder->cpu < 0 || holder->cpu == cpu)
            yielding->held[cpu] |= wanted;
    }
}

static bool should_search(struct yielding *yielding, int64_t now_ns)
{
    int64_t changes = holders_changes(yielding->finder);
    if (changes != yielding->changes)
        yielding->searches_owed = SEARCHES_PER_CHANGE;
    yielding->changes = changes;
    if (yielding->searches_owed > 0) {
        yielding->searches_owed--;
        return true;
    }

    /* A holder that keeps its event mapped closes its file without a signal. */
    if (known(changes))
        return yielding->holder.pid && now_ns - yielding->searched_ns >= QUIET_SEARCH_GAP_NS;
    return now_ns - yielding->searched_ns >= SEARCH_GAP_NS;
}

void yielding_check(struct yielding *yielding)
{
    if (!yielding->hardware)
        return;
    int64_t now_ns = clock_now_ns();
    size_t claims = yielding->claims.count;
    for (size_t i = claims; i-- > 0;) {
        if (is_over(yielding, &yielding->claims.items[i], now_ns))
            yielding->claims.items[i] = yielding->claims.items[--yielding->claims.count];
    }

    if (yielding->finder && (should_search(yielding, now_ns) || yielding->claims.count < claims)) {
        memset(yielding->held, 0, yielding->rotation->cpu_count * sizeof(*yielding->held));
        yielding->holder.pid = 0;
        yielding->searched_ns = now_ns;
        if (holders_list(yielding->finder, note_holder, yielding) < 0)
            yielding->searches_owed = 1;
    }
    apply(yielding);
}

void yielding_describe(const struct yielding *yielding, FILE *stream)
{
    fputs("Yielding: ", stream);
    if (!yielding->hardware)
        fputs("not needed, as no entry takes a hardware counter.\n", stream);
    else if (!yielding->finder)
        fprintf(stream, "only to Sojourn. Other programs cannot be noticed: %s.\n",
                yielding->blindness.message);
    else
        fprintf(stream, "to any program, noticed %s.\n",
                known(holders_changes(yielding->finder))
                    ? "when it opens an event"
                    : "by a search twice a second (the kernel has no kprobes)");
    if (yielding->holder.pid) {
        fputs("Yielded to: ", stream);
        text_print(stream, yielding->holder.name, INT32_MAX);
        fprintf(stream, " (pid %d)\n", yielding->holder.pid);
    } else if (yielding->claims.count) {
        fprintf(stream, "Yielded to: pid %d\n", yielding->claims.items[0].pid);
    }
}
