/* The threads' timers and signal stacks: their start, their pauses and their end. */
#include "runtime/stacks/sampling_state.h"

#include "base/number.h"
#include "runtime/stacks/bounds.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
    /* Room for libc's frames, and other wrappers', above the one that begins a thread. */
    START_FRAMES_BYTES = 4096,
    LEAST_SIGNAL_STACK_BYTES = 8192,
    HANDLER_FRAME_BYTES = 1024,
    LEAST_ADDRESS_SPACE_BYTES = 256 << 20,
};

/* Short, so that brief threads have their chance of a sample. */
#define NEW_THREAD_GAP_NS (100 * NS_PER_US)
#define HANDLER_PATIENCE_NS NS_PER_S
#define NAP_NS (20 * NS_PER_US)
/* As `sampling_stopped`, while a seccomp filter goes in. */
#define FILTER_IS_UNREAD TIMER_STATE_COUNT

/* Like ThreadSanitizer, it keeps its own record of what memory holds. */
extern void __msan_init(void) __attribute__((weak));

static struct {
    bool settings_taken;
    bool wanted;
    bool began;
    bool has_cpu_timer;
    int64_t changing; /* How many threads are between begin_change and end_change. */
    int64_t limit;
    int64_t count;
    struct sampler *all;
    struct sampler *spare;
} timers;

enum timer_state sampling_stopped;

static __thread struct sampler *own_sampler __attribute__((tls_model("initial-exec")));

/* The wrappers may be called before the runtime starts. Threads that race here write the same. */
static void take_settings(void)
{
    const char *cursor = secure_getenv(SAMPLING_VARIABLE);
    if (cursor && secure_getenv(SESSION_VARIABLE)) {
        int64_t limit = number_scan(&cursor);
        if (!known(limit))
            STORE(sampling_stopped, TIMER_SECCOMP);
        STORE(timers.limit, max64(limit, 0));
        STORE(timers.wanted, true);
    }
    /* A sanitizer's start-up comes even before libc has the environment. */
    RELEASE(timers.settings_taken, environ != NULL);
}

bool sampling_is_wanted(void)
{
    if (UNLIKELY(!ACQUIRE(timers.settings_taken)))
        take_settings();
    return LOAD(timers.wanted) && !runtime_is_off();
}

bool sjp_sampling_may_signal(void)
{
    return sampling_is_wanted() && LOAD(timers.limit) && !LOAD(sampling_stopped);
}

static void end_change(void)
{
    __atomic_fetch_sub(&timers.changing, 1, __ATOMIC_RELEASE);
}

/*
 * Before a thread's calls for its own timer; false if it may make none. Another thread may be
 * putting a filter on all, so each waits for the other: this one without a call, as any could kill.
 */
static bool begin_change(void)
{
    for (int64_t until_ns = 0; !until_ns || clock_now_ns() < until_ns;) {
        enum timer_state stopped = LOAD(sampling_stopped);
        if (stopped == FILTER_IS_UNREAD) {
            until_ns = until_ns ? until_ns : clock_now_ns() + HANDLER_PATIENCE_NS;
            continue;
        }
        if (stopped || !sampling_is_wanted() || !LOAD(timers.limit) || !sjp_may_call_kernel())
            return false;

        __atomic_fetch_add(&timers.changing, 1, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&sampling_stopped, __ATOMIC_SEQ_CST))
            return true;
        end_change();
    }
    return false;
}

void sampling_describe(void)
{
    STORE(runtime.segment.header->timers_stopped, LOAD(sampling_stopped));
}

void sampler_arm(const struct sampler *sampler, int64_t after_ns)
{
    struct itimerspec once = {.it_value = {0, after_ns}};
    raw_call(SYS_timer_settime, LOAD(sampler->timer), 0, (long)&once, 0);
}

static bool create_timer(struct sampler *self)
{
    struct sigevent event = {.sigev_value.sival_ptr = (void *)((uintptr_t)self | SAMPLER_TAG),
                             .sigev_signo = SAMPLING_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)self->tid};
    int timer = -1;
    if (raw_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&timer, 0) < 0)
        return false;
    STORE(self->timer, timer);
    return true;
}

/* The kernel's frame must fit, and the memory must not have gone back into use. */
static bool can_borrow(const struct sampler *self, const stack_t *stack)
{
    size_t least = LEAST_SIGNAL_STACK_BYTES;
#ifdef __aarch64__ /* On x86-64 the figure includes AMX, whose users the kernel holds to it. */
    least = max64((int64_t)least, (int64_t)getauxval(AT_MINSIGSTKSZ) + HANDLER_FRAME_BYTES);
#endif
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool on_own_stack = self->stack_top - here < SEGMENT_ANNEX_BYTES;
    bool automatic = on_own_stack && (uintptr_t)stack->ss_sp - here < self->stack_top - here;
    return stack->ss_size >= least && !automatic;
}

static enum timer_state prepare_thread(struct sampler *self)
{
    stack_t stack = {0};
    if (raw_call(SYS_sigaltstack, 0, (long)&stack, 0, 0) < 0)
        return TIMER_SIGNAL_STACK;
    if (stack.ss_flags & SS_DISABLE) {
        stack = (stack_t){.ss_sp = self->signal_stack, .ss_size = SIGNAL_STACK_BYTES};
        if (raw_call(SYS_sigaltstack, (long)&stack, 0, 0, 0) < 0)
            return TIMER_SIGNAL_STACK;
    }
    self->lends_stack = stack.ss_sp == self->signal_stack;
    if (!self->lends_stack && !can_borrow(self, &stack))
        return TIMER_SIGNAL_STACK;

    uint64_t blocked = 0;
    raw_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&blocked, sizeof(blocked));
    if ((blocked & SAMPLING_SIGNAL_BIT) && !(stack.ss_flags & SS_ONSTACK))
        return TIMER_BLOCKED;
    return LOAD(self->timer) >= 0 || create_timer(self) ? TIMER_RUNNING : TIMER_NO_TIMER;
}

static void publish_state(enum timer_state state)
{
    if (local.self && !runtime_was_forked())
        STORE(local.self->record->timer, state);
}

static void start_timer(struct sampler *self, int64_t after_ns)
{
    STORE(self->state, prepare_thread(self));
    publish_state(self->state);
    if (self->state == TIMER_RUNNING)
        sampler_arm(self, after_ns);
}

/* The lowest page is a guard. */
static char *map_signal_stack(void)
{
    size_t guard = getpagesize();
    char *mapping = mmap(NULL, guard + SIGNAL_STACK_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    if (mprotect(mapping + guard, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE) == 0)
        return mapping + guard;
    munmap(mapping, guard + SIGNAL_STACK_BYTES);
    return NULL;
}

/* Under the lock. */
static struct sampler *take_sampler(void)
{
    static struct sampler first;
    struct sampler *sampler = timers.spare;
    if (sampler) {
        timers.spare = sampler->next_spare;
        return sampler;
    }
    if (timers.count >= timers.limit)
        return NULL;

    sampler = first.signal_stack ? runtime_allocate(sizeof(*sampler)) : &first;
    if (!sampler || !(sampler->signal_stack = map_signal_stack()))
        return NULL;
    sampler->timer = -1;
    sampler->next = timers.all;
    RELEASE(timers.all, sampler);
    timers.count++;
    return sampler;
}

static enum timer_state process_refusal(void)
{
    if (__tsan_init || __msan_init || sjp_is_under_valgrind())
        return TIMER_CHECKER;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < LEAST_ADDRESS_SPACE_BYTES)
        return TIMER_NO_MEMORY;
    return TIMER_UNSET;
}

static void arm_all(void)
{
    for (const struct sampler *each = ACQUIRE(timers.all); each; each = each->next) {
        if (LOAD(each->state) == TIMER_RUNNING)
            sampler_arm(each, sampling_gap_ns());
    }
}

/* A timer whose signal went to glibc's handler meanwhile has not been set again. */
static void claim_signal(void)
{
    if (sampling_claim_signal())
        arm_all();
}

/* Thread-local variables, of any size, lie between a thread's first frame and its descriptor. */
static uintptr_t find_stack_top(bool at_its_start)
{
    stack_bounds_find_main();
    uintptr_t top = sjp_thread_stack.high ? sjp_thread_stack.high : (uintptr_t)pthread_self();
    uintptr_t near = (uintptr_t)__builtin_frame_address(0) + START_FRAMES_BYTES;
    return at_its_start && near < top ? near : top;
}

static void give_timer(const struct thread_state *thread, bool at_its_start)
{
    enum timer_state refusal = LOAD(timers.began) ? TIMER_UNSET : process_refusal();
    if (refusal || (LOAD(timers.has_cpu_timer) && process_has_threads())) {
        sjp_sampling_stop(refusal ? refusal : TIMER_OWN_TIMER);
        return;
    }
    STORE(timers.began, true);
    claim_signal();

    runtime_lock();
    struct sampler *self = own_sampler = take_sampler();
    runtime_unlock();
    if (!self) {
        publish_state(timers.count < timers.limit ? TIMER_NO_MEMORY : TIMER_NO_TIMER);
        return;
    }

    self->thread_pointer = (uintptr_t)pthread_self();
    self->stack_top = find_stack_top(at_its_start);
    self->tid = thread->tid;
    self->sampled = at_its_start ? (struct cpu_reading){0} : read_own_cpu();
    start_timer(self, at_its_start ? NEW_THREAD_GAP_NS : sampling_gap_ns());
}

void sampling_thread_begin(struct thread_state *self)
{
    copy_words(&self->record->activity, &(struct thread_activity){0},
               sizeof(struct thread_activity));
    publish_state(own_sampler ? own_sampler->state : TIMER_UNSET);
    if (own_sampler || local.exited || !begin_change())
        return;
    give_timer(self, self->routine);
    end_change();
}

_Static_assert(offsetof(struct node, record) == NODE_RECORD_OFFSET, "`sojourn` follows it");

void sampling_first_region(struct thread_state *self)
{
    STORE(self->record->region_path, (uintptr_t)&self->tree.top);
}

void sampling_thread_ending(void)
{
    struct sampler *self = own_sampler;
    if (!self || !begin_change())
        return;
    STORE(self->state, TIMER_UNSET);
    if (self->timer >= 0)
        raw_call(SYS_timer_delete, self->timer, 0, 0, 0);
    STORE(self->timer, -1);
    stack_t none = {.ss_flags = SS_DISABLE};
    bool in_use = self->lends_stack && raw_call(SYS_sigaltstack, (long)&none, 0, 0, 0) < 0;
    end_change();
    if (in_use)
        return;

    own_sampler = NULL;
    runtime_lock();
    self->next_spare = timers.spare;
    timers.spare = self;
    runtime_unlock();
}

void sampling_yield_to_counters(void)
{
    if (!own_sampler)
        return;
    sampling_thread_ending();
    publish_state(TIMER_COUNTING);
}

/* The child has the handler and the signal stack, but no timer. */
void sampling_after_fork(void)
{
    struct sampler *self = own_sampler;
    sampling_handler_after_fork();
    wakers_after_fork();
    timers.all = self;
    timers.spare = NULL;
    timers.count = self != NULL;
    timers.has_cpu_timer = false;
    timers.changing = 0;
    if (sampling_stopped == FILTER_IS_UNREAD)
        sampling_stopped = TIMER_SECCOMP;
    if (!self)
        return;

    self->next = NULL;
    self->timer = -1;
    self->tid = runtime.pid;
    self->sampled = (struct cpu_reading){0};
    if (sjp_sampling_may_signal() && sjp_may_call_kernel())
        start_timer(self, sampling_gap_ns());
}

/* Begins a change, unless NULL. That it is after vfork too, when the memory is the parent's. */
static struct sampler *sampler_of_caller(void)
{
    struct sampler *self = own_sampler;
    if (!self || !begin_change())
        return NULL;
    if (raw_call(SYS_gettid, 0, 0, 0, 0) == self->tid)
        return self;
    end_change();
    return NULL;
}

static void set_stopped(enum timer_state why)
{
    __atomic_store_n(&sampling_stopped, why, __ATOMIC_SEQ_CST);
    if (ACQUIRE(runtime.phase) == RUNTIME_RUNNING)
        sampling_describe();
}

static void nap(void)
{
    raw_call(SYS_futex, (long)&(int){0}, FUTEX_WAIT_PRIVATE, 0,
             (long)&(struct timespec){0, NAP_NS});
}

bool sjp_sampling_stop(enum timer_state why)
{
    if (!sjp_sampling_may_signal() || !sjp_may_call_kernel())
        return false;
    if (LOAD(runtime.pid) && raw_call(SYS_getpid, 0, 0, 0, 0) != LOAD(runtime.pid))
        return false;
    set_stopped(why == TIMER_SECCOMP ? FILTER_IS_UNREAD : why);

    /* A filter may be about to reach every thread. Two handlers must not wait for each other. */
    int64_t until_ns = why == TIMER_SECCOMP ? clock_now_ns() + HANDLER_PATIENCE_NS : 0;
    while (__atomic_load_n(&timers.changing, __ATOMIC_SEQ_CST) > 0 && clock_now_ns() < until_ns)
        nap();
    for (const struct sampler *each = ACQUIRE(timers.all); each; each = each->next) {
        while (ACQUIRE(each->in_handler) && clock_now_ns() < until_ns)
            nap();
        sampler_arm(each, 0);
    }
    return true;
}

void sjp_sampling_filter_was_read(bool allows_timers)
{
    set_stopped(allows_timers ? TIMER_UNSET : TIMER_SECCOMP);
    if (sjp_sampling_may_signal())
        arm_all();
}

void sjp_sampling_pause(void)
{
    struct sampler *self = sampler_of_caller();
    if (!self)
        return;
    if (self->state == TIMER_RUNNING)
        sampler_arm(self, 0);
    end_change();
}

/*
 * The timer starts afresh. That keeps it out of the instant in which a coroutine library, having
 * made a signal stack only to run a handler there, holds a frame on it.
 */
void sjp_sampling_resume(void)
{
    struct sampler *self = sampler_of_caller();
    if (!self)
        return;
    int saved_errno = errno;
    if (self->state != TIMER_RUNNING)
        self->sampled = read_own_cpu();
    start_timer(self, sampling_gap_ns());
    end_change();
    errno = saved_errno;
}

bool sjp_sampling_is_blocked(void)
{
    return own_sampler && own_sampler->state == TIMER_BLOCKED;
}

bool sjp_sampling_owns_stack(const void *base)
{
    return own_sampler && own_sampler->signal_stack == base;
}

void sjp_sampling_thread_created(void)
{
    if (!LOAD(timers.began) || !begin_change())
        return;
    claim_signal();
    end_change();
}

/* With one thread, its signal can only wait for our handler to return. */
void sjp_sampling_cpu_timer_set(void)
{
    STORE(timers.has_cpu_timer, true);
    if (process_has_threads())
        sjp_sampling_stop(TIMER_OWN_TIMER);
}
