/* The handler of the timers' signal. It runs with every signal blocked, so it must never fault. */
#include "runtime/stacks/sampling_state.h"

#include "segment/frame_chain.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

enum {
    DEEPEST_COPY_BYTES =
        SEGMENT_ANNEX_BYTES / 2 - sizeof(struct stack_sample) - sizeof(struct chain_frames),
    /* Of a stack whose end we do not know, such as a coroutine's. */
    BLIND_COPY_BYTES = 32 << 10,
    /* Some 200 times what copying takes, so that a deep stack costs no greater share. */
    REST_NS_PER_BYTE = 25,
    REST_NS_PER_READ = 50000, /* The same, for an interpreter's frames. */
    KERNEL_SA_RESTORER = 0x04000000,
};

/* For the frames that lie on the program's signal stack, which may have little room. */
#define LEAN __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void signal_handler(int number, siginfo_t *info, void *context);

struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static signal_handler *earlier_handler;
static char *slots; /* The annex. */

/* What handlers return to. Unwinders know a signal's frame by these very instructions. */
__attribute__((visibility("hidden"))) void return_from_signal(void);

__asm__(".pushsection .text\n"
        ".globl return_from_signal\n"
        ".hidden return_from_signal\n"
        ".type return_from_signal, %function\n"
        ".p2align 4\n"
        "nop\n"
        "return_from_signal:\n"
#ifdef __x86_64__
        "movq $15, %rax\n"
        "syscall\n"
#else
        "mov x8, 139\n"
        "svc 0\n"
#endif
        ".size return_from_signal, . - return_from_signal\n"
        ".popsection");

static uintptr_t stack_pointer(const ucontext_t *context)
{
#ifdef __x86_64__
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#else
    return context->uc_mcontext.sp;
#endif
}

/* Inside the runtime. Only a process that is busy enough to be sampled pays the address space. */
static void map_annex(void)
{
    runtime_lock();
    struct segment_writer *segment = &runtime.segment;
    if (!slots && segment_map_annex(segment))
        RELEASE(slots, segment->annex);
    runtime_unlock();
}

/* A forked child has no segment until it needs one, and one that soon execs should get none. */
static bool prepare_slots(void)
{
    if (ACQUIRE(slots))
        return !runtime_is_off();
    if (runtime_is_brief_fork() || runtime_enter() < 0)
        return false;

    map_annex();
    runtime_leave();
    if (!ACQUIRE(slots))
        sjp_sampling_stop(TIMER_NO_MEMORY);
    return ACQUIRE(slots);
}

/* The bits of the first `count` free slots in a row, which are now ours. Or 0. */
static uint64_t take_slots(struct segment_header *header, unsigned count)
{
    uint64_t taken = LOAD(header->slots_taken);
    for (unsigned first = 0; first + count <= SAMPLE_SLOTS; first++) {
        uint64_t run = ((UINT64_C(1) << count) - 1) << first;
        while (!(taken & run)) {
            if (__atomic_compare_exchange_n(&header->slots_taken, &taken, taken | run, false,
                                            __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
                return run;
        }
    }
    return 0;
}

static size_t bytes_to_copy(const struct sampler *self, uintptr_t sp)
{
    return self->stack_top - sp <= DEEPEST_COPY_BYTES ? self->stack_top - sp : BLIND_COPY_BYTES;
}

static void describe_thread(struct stack_sample *sample)
{
    const struct thread_state *thread = local.self;
    if (!thread)
        return;
    const struct node *top = LOAD(thread->tree.top);
    sample->region = top ? top->record->head.offset : 0;
    copy_words(&sample->activity, &thread->record->activity, sizeof(sample->activity));
}

/*
 * The kernel makes the copy, since it gets an error where we would get a signal: at the end of a
 * stack, or when the file system is full. Returns how much of the stack it copied.
 */
static size_t write_sample(struct sampler *self, const ucontext_t *context, struct iovec chain)
{
    struct segment_header *header = runtime.segment.header;
    size_t size = bytes_to_copy(self, stack_pointer(context));
    unsigned count =
        (sizeof(struct stack_sample) + chain.iov_len + size - 1) / SAMPLE_SLOT_BYTES + 1;
    uint64_t run = take_slots(header, count);
    if (!run)
        return 0;

    struct cpu_reading cpu = read_own_cpu();
    struct stack_sample head = {self->tid, clock_now_ns(), sample_weight_ns(&self->sampled, &cpu),
                                .slots = count, .chain_size = chain.iov_len};
    describe_thread(&head);
    copy_words(head.context, &context->uc_mcontext, sizeof(head.context));

    struct stack_sample *sample =
        (void *)(slots + (size_t)__builtin_ctzll(run) * SAMPLE_SLOT_BYTES);
    struct iovec from[] = {{&head, sizeof(head)}, chain, {(void *)stack_pointer(context), size}};
    struct iovec to = {sample, sizeof(head) + chain.iov_len + size};
    long copied =
        raw_long_call(SYS_process_vm_readv, self->tid, (long)&to, 1, (long)from, COUNT_OF(from));
    if (copied < (long)(sizeof(head) + chain.iov_len)) {
        __atomic_fetch_and(&header->slots_taken, ~run, __ATOMIC_RELAXED);
        if (copied == -EPERM || copied == -ENOSYS)
            sjp_sampling_stop(TIMER_NO_COPY);
        return 0;
    }

    sample->size = copied - sizeof(head);
    __atomic_fetch_or(&header->slots_ready, run & -run, __ATOMIC_RELEASE);
    self->sampled = cpu;
    return copied - sizeof(head);
}

static long copy_own(int64_t tid, const struct iovec *to, const struct iovec *from, size_t count)
{
    return raw_long_call(SYS_process_vm_readv, tid, (long)to, 1, (long)from, (long)count);
}

/* Apart, so that only an interpreter's threads need the room. Returns how long to rest for it. */
__attribute__((noinline)) static int64_t write_interpreted_sample(struct sampler *self,
                                                                  const ucontext_t *context)
{
    _Static_assert(sizeof(struct frame_chain) == sizeof(runtime.segment.header->frame_chain),
                   "it is copied whole");
    union {
        uint64_t words[sizeof(struct frame_chain) / sizeof(uint64_t)];
        struct frame_chain chain;
    } copy;
    copy_words(copy.words, runtime.segment.header->frame_chain, sizeof(copy));

    struct chain_frames frames;
    size_t reads =
        frame_chain_read(&copy.chain, self->tid, self->thread_pointer, copy_own, &frames);
    size_t size =
        write_sample(self, context, (struct iovec){&frames, chain_frames_bytes(frames.count)});
    return (int64_t)(size * REST_NS_PER_BYTE + reads * REST_NS_PER_READ);
}

/*
 * The program's own CPU-time timer expires at the same tick as ours. While we block its signal the
 * kernel offers that to another thread, which spoils a profile and may interrupt a call.
 */
static bool meets_other_timer(const ucontext_t *context)
{
    const uint64_t theirs = UINT64_C(1) << (SIGPROF - 1) | UINT64_C(1) << (SIGVTALRM - 1);
    uint64_t pending = 0;
    if (process_has_threads())
        raw_call(SYS_rt_sigpending, (long)&pending, sizeof(pending), 0, 0);
    return pending & theirs & ~context->uc_sigmask.__val[0];
}

static void take_sample(void *sampler)
{
    struct sampler *self = sampler;
    const ucontext_t *context = self->context;
    if (!sjp_may_call_kernel())
        return;
    if (meets_other_timer(context)) {
        sjp_sampling_stop(TIMER_OWN_TIMER);
        return;
    }

    int saved_errno = errno;
    int64_t rest_ns = 0;
    if (prepare_slots())
        rest_ns = ACQUIRE(runtime.segment.header->frame_chain[0])
                      ? write_interpreted_sample(self, context)
                      : (int64_t)write_sample(self, context, (struct iovec){0}) * REST_NS_PER_BYTE;
    if (!LOAD(sampling_stopped))
        sampler_arm(self, sampling_gap_ns() + rest_ns);
    errno = saved_errno;
}

LEAN static void pass_on(int number, siginfo_t *info, void *context)
{
    static const struct kernel_action default_action;
    signal_handler *earlier = LOAD(earlier_handler);
    if ((uintptr_t)earlier == (uintptr_t)SIG_DFL) {
        raw_call(SYS_rt_sigaction, number, (long)&default_action, 0, sizeof(uint64_t));
        raw_call(SYS_tkill, raw_call(SYS_gettid, 0, 0, 0, 0), number, 0, 0);
    } else if ((uintptr_t)earlier != (uintptr_t)SIG_IGN) {
        earlier(number, info, context);
    }
}

LEAN static void on_signal(int number, siginfo_t *info, void *context)
{
    uint64_t value = (uintptr_t)info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || (value & SAMPLER_TAG_MASK) != SAMPLER_TAG) {
        pass_on(number, info, context);
        return;
    }

    /* A runtime that has replaced the thread pointer has left us no thread-local variables. */
    struct sampler *self = (struct sampler *)(value & ~SAMPLER_TAG_MASK);
    if (LOAD(self->state) != TIMER_RUNNING || self->thread_pointer != (uintptr_t)pthread_self())
        return;

    self->context = context;
    __atomic_store_n(&self->in_handler, true, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&sampling_stopped, __ATOMIC_SEQ_CST)) {
        if ((uintptr_t)info - (uintptr_t)self->signal_stack < SIGNAL_STACK_BYTES)
            take_sample(self);
        else
            switch_and_call(self, take_sample, self->signal_stack + SIGNAL_STACK_BYTES);
    }
    RELEASE(self->in_handler, false);
}

bool sampling_claim_signal(void)
{
    struct kernel_action action = {0};
    if (raw_call(SYS_rt_sigaction, SAMPLING_SIGNAL, 0, (long)&action, sizeof(uint64_t)) < 0 ||
        action.handler == on_signal)
        return false;

    STORE(earlier_handler, action.handler);
    action =
        (struct kernel_action){on_signal, SA_SIGINFO | SA_ONSTACK | SA_RESTART | KERNEL_SA_RESTORER,
                               return_from_signal, UINT64_MAX};
    return raw_call(SYS_rt_sigaction, SAMPLING_SIGNAL, (long)&action, 0, sizeof(uint64_t)) == 0;
}

void sampling_handler_after_fork(void)
{
    slots = NULL;
}
