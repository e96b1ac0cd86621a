/* The runtime's life in a process: its start, and forks. */
#include "runtime/runtime.h"

#include "base/job.h"
#include "base/number.h"
#include "base/text.h"
#include "linux/preload.h"
#include "runtime/guards/guards.h"
#include "runtime/locks/hooks.h"
#include "runtime/private.h"
#include "runtime/queueing.h"
#include "runtime/regions/edges.h"
#include "runtime/stacks/sampling.h"
#include "runtime/threads.h"
#include "runtime/ticks.h"
#include "segment/mapping.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A forked child that execs sooner than this counts as the start of the program that it becomes. */
#define BRIEF_FORK_NS (20 * NS_PER_MS)

enum {
    COMMAND_BYTES = 1024
};

struct runtime runtime;
__thread struct runtime_local local __attribute__((tls_model("initial-exec")));

/* Copied at the start, since programs overwrite their arguments and clear their environment. */
static struct {
    bool taken;
    bool timeline;
    int64_t rank;
    size_t command_size;
    char session[SEGMENT_PATH_BYTES - 2 * sizeof(struct figure)];
    char command[COMMAND_BYTES];
} settings;

static int *unforked_word;

static void on_fork_in_child(void);

static void find_commons(char path[SEGMENT_PATH_BYTES])
{
    stpcpy(stpcpy(path, settings.session), "/" COMMONS_NAME);
}

bool sjp_folder_is_in_reach(void)
{
    char path[SEGMENT_PATH_BYTES];
    find_commons(path);

    /* It goes by the real user, and without the capabilities that the exec will drop. */
    return !*settings.session || access(path, W_OK) == 0;
}

static void map_commons(void)
{
    char path[SEGMENT_PATH_BYTES];
    find_commons(path);
    if (!runtime.segment.commons)
        runtime.segment.commons = commons_map(path);
}

/* Without the preload, our parent was not entered, and nobody has read the filters that it left. */
static void check_launcher(void)
{
    if (preload_find_setting(environ))
        return;

    /* This keeps to the calls that the loader has just made: open, read, mmap and close. */
    local.has_descriptor = true;
    if (seccomp_has_unknown_filter()) {
        map_commons();
        sjp_count_lost_processes(1);
        sjp_fall_silent();
    }
    local.has_descriptor = false;
}

static void take_settings(void)
{
    if (settings.taken)
        return;
    settings.taken = true;

    const char *disabled = secure_getenv("SOJOURN_DISABLE");
    if (is_under_thread_checker() || (disabled && *disabled && strcmp(disabled, "0") != 0))
        STORE(runtime.phase, RUNTIME_OFF);
    const char *session = secure_getenv(SESSION_VARIABLE);
    if (session && strlen(session) < sizeof(settings.session))
        text_copy(settings.session, sizeof(settings.session), session);
    if (*settings.session && !runtime_is_off())
        check_launcher();
    if (!runtime_is_off())
        seccomp_take_stock();

    settings.rank = job_rank();
    locks_take_settings();
    counters_take_settings();
    settings.timeline = *settings.session && timeline_take_settings();
}

bool runtime_has_session(void)
{
    return *settings.session;
}

static void record_command(void)
{
    if (settings.command_size)
        runtime.segment.header->command =
            segment_append_text(&runtime.segment, settings.command, settings.command_size);
}

static bool create_shared_segment(int64_t now_ns)
{
    struct segment_writer *segment = &runtime.segment;
    map_commons();

    char path[SEGMENT_PATH_BYTES];
    char *name = stpcpy(stpcpy(path, settings.session), "/");
    stpcpy(stpcpy(stpcpy(name, format_integer(runtime.pid).text), "-"),
           format_integer(now_ns).text);
    bool prefers_slot = segment->commons && LOAD(segment->commons->slot_count) &&
                        mapping_file_limit() < COMMONS_SLOT_BYTES;
    int result = prefers_slot ? -EFBIG : segment_create(segment, path);
    if (result < 0 && result != -ENOSPC && segment->commons)
        result = segment_create_in_commons(segment);

    if (result < 0)
        sjp_count_lost_processes(1);
    return result == 0;
}

static bool create_segment(int64_t now_ns)
{
    return (*settings.session && create_shared_segment(now_ns)) ||
           segment_create(&runtime.segment, NULL) == 0;
}

void sjp_count_lost_processes(int count)
{
    if (count && runtime.segment.commons)
        __atomic_fetch_add(&runtime.segment.commons->lost_processes, count, __ATOMIC_RELAXED);
}

static void watch_for_forks(void)
{
    if (!unforked_word) {
        void *page =
            mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        static int fallback;
        unforked_word = page == MAP_FAILED ? &fallback : page;
        if (page != MAP_FAILED)
            madvise(page, sizeof(int), MADV_WIPEONFORK);
        pthread_atfork(NULL, NULL, on_fork_in_child);
        threads_prepare();
    }
    *unforked_word = true;
    RELEASE(runtime.unforked, unforked_word);
}

/* As /proc counts them: from the boot, and through suspends. */
static int64_t tick_at(int64_t at_ns)
{
    int64_t boot_ns = clock_read_ns(CLOCK_BOOTTIME) - (clock_now_ns() - at_ns);
    return boot_ns / task_tick_ns() + 1;
}

/* Under the lock. Gives the sample at which the calling thread's account begins. */
static bool start(struct task_sample *first)
{
    take_settings();
    if (runtime_is_off() || !sjp_may_call_kernel())
        return false;

    *first = runtime.forked_ns ? (struct task_sample){runtime.forked_ns, 0, 0}
                               : queueing_sample(UNKNOWN);
    runtime.pid = getpid();
    if (!create_segment(first->at_ns))
        return false;
    watch_for_forks();

    struct segment_header *header = runtime.segment.header;
    struct task_status status = {.born_tick = UNKNOWN};
    if (!task_status(0, &status))
        prctl(PR_GET_NAME, status.name);
    memcpy(header->name, status.name, sizeof(header->name));
    header->pid = runtime.pid;
    header->pid_namespace = task_pid_namespace(0, runtime.pid);
    header->parent_pid = getppid();
    header->born_ns =
        runtime.forked_ns ? runtime.forked_ns : task_birth_ns(status.born_tick, first);
    header->born_tick = known(status.born_tick) ? status.born_tick : -tick_at(header->born_ns);
    header->started_ns = first->at_ns;
    header->rank = settings.rank;
    header->has_timeline = settings.timeline;

    locks_describe();
    sampling_describe();
    record_command();
    segment_publish(&runtime.segment);
    return !runtime_is_off();
}

void runtime_start(void)
{
    struct task_sample first = {0};
    runtime_lock();
    bool starts = runtime.phase == RUNTIME_DORMANT;
    if (starts)
        RELEASE(runtime.phase, start(&first) ? RUNTIME_RUNNING : RUNTIME_OFF);
    runtime_unlock();
    if (starts && !runtime_is_off() && gettid() == runtime.pid)
        thread_attach(first, NULL);
}

/* The child takes up the calls that were open in the forking thread, and nothing else. */
static void reopen_calls(struct node *top)
{
    struct node *outermost = NULL;
    while (top && top->under) {
        struct node *under = top->under;
        top->under = outermost;
        outermost = top;
        top = under;
    }

    if (outermost)
        runtime_start();
    for (const struct node *node = outermost; node && !runtime_is_off(); node = node->under) {
        for (uint32_t call = 0; call < node->depth; call++)
            region_start(node->timer);
    }
}

static void restart_after_fork(void)
{
    struct node *top = local.self ? local.self->tree.top : NULL;
    local.self = NULL;
    runtime_forget_memory();
    segment_detach(&runtime.segment);
    descriptors_after_fork();
    counters_after_fork();
    timers_after_fork();
    threads_after_fork();
    locks_after_fork();
    runtime.region_count = runtime.timeline_slots = runtime.reset_at = 0;

    runtime.pid = getpid();
    runtime.forked_ns = clock_now_ns();
    if (runtime.segment.commons)
        commons_announce_fork(runtime.segment.commons, runtime.pid, runtime.forked_ns);
    if (!runtime_is_off())
        runtime.phase = RUNTIME_DORMANT;
    *unforked_word = true;
    sampling_after_fork();
    reopen_calls(top);
}

bool runtime_begin_work(void)
{
    if (local.busy || (local.self && local.self->may_be_fast && !local.fast))
        return false;
    local.busy = true;
    SIGNAL_FENCE();
    local.fast = NULL;
    local.saved_errno = errno;
    race_checker_ignore(true);
    if (runtime_was_forked())
        restart_after_fork();
    return true;
}

int runtime_enter(void)
{
    if (runtime_is_off())
        return -ENODEV;
    if (!runtime_begin_work())
        return -EBUSY;
    if (ACQUIRE(runtime.phase) == RUNTIME_DORMANT)
        runtime_start();
    if (!runtime_is_off())
        return 0;
    runtime_leave();
    return -ENODEV;
}

void runtime_leave(void)
{
    struct thread_state *self = local.self;
    DEBUG_ASSERT(local.busy);
    race_checker_ignore(false);
    errno = local.saved_errno;
    if (self) {
        self->may_be_fast = self->ledger.open && ticks_are_counter && !self->tree.skipped_count;
        local.fast = self->may_be_fast ? self : NULL;
    }
    SIGNAL_FENCE();
    local.busy = false;
}

int runtime_refusal(int result)
{
    if (result != -EBUSY)
        return 0;
    runtime_count_drop(DROP_INTERRUPTED);
    return result;
}

static void on_fork_in_child(void)
{
    *unforked_word = false; /* Kernels before 4.14 do not clear it. */
    if (!runtime_is_off() && runtime_begin_work())
        runtime_leave();
}

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    /* A fresh page that is read before it is written takes two faults. */
    __atomic_fetch_add(&runtime.resets, 0, __ATOMIC_RELAXED);
    STORE(settings.command_size, 0);
    if (!runtime_begin_work())
        return;
    runtime_lock();
    take_settings();
    for (int i = 0; i < argc && argv[i] && settings.command_size + 1 < COMMAND_BYTES; i++) {
        char *word = settings.command + settings.command_size;
        text_copy(word, COMMAND_BYTES - settings.command_size, argv[i]);
        settings.command_size += strlen(word) + 1;
    }

    if (runtime.phase == RUNTIME_RUNNING) /* Another library's constructor came first. */
        record_command();
    runtime_unlock();
    if (*settings.session || secure_getenv("SOJOURN_REPORT"))
        runtime_start();
    runtime_leave();
}

bool runtime_is_brief_fork(void)
{
    return ACQUIRE(runtime.phase) == RUNTIME_DORMANT &&
           clock_now_ns() - runtime.forked_ns < BRIEF_FORK_NS;
}
