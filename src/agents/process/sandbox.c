/*
 * A seccomp filter may answer a system call that the program itself never makes by killing it. So
 * each filter that the program installs is read, and if it could punish one of ours, we fall
 * silent.
 */
#include "agents/interpose.h"
#include "agents/process/signals.h"
#include "runtime/guards/guards.h"
#include "runtime/private.h"
#include "segment/tallies.h"

#include <link.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define OUR_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OUR_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

DEFINE_NEXT(prctl)
DEFINE_NEXT(syscall)

/* All that the runtime and the agents make. perf_event_open is never tried under such a filter. */
static const uint32_t our_calls[] = {
    SYS_clock_getres, SYS_clock_gettime,  SYS_close,     SYS_faccessat, SYS_flock,
    SYS_ftruncate,    SYS_futex,          SYS_getpid,    SYS_getppid,   SYS_getrusage,
    SYS_gettid,       SYS_madvise,        SYS_mmap,      SYS_mremap,    SYS_munmap,
    SYS_openat,       SYS_prctl,          SYS_prlimit64, SYS_read,      SYS_linkat,
    SYS_munlock,      SYS_rt_sigprocmask, SYS_pread64,   SYS_fstat,     SYS_newfstatat,
    SYS_unlinkat,     SYS_readlinkat,
#ifdef SYS_access
    SYS_access,
#endif
};

/* And the timers that sample running threads. */
static const uint32_t sampling_calls[] = {
    SYS_rt_sigaction,  SYS_rt_sigpending, SYS_rt_sigreturn, SYS_sigaltstack,      SYS_timer_create,
    SYS_timer_settime, SYS_timer_delete,  SYS_mprotect,     SYS_process_vm_readv,
};

enum {
    RAW_CALL_BYTES = 48
};

/* What the filter's accumulator may hold when it reaches an instruction. */
enum {
    HOLDS_NUMBER = 1,
    HOLDS_ARCHITECTURE = 2,
    HOLDS_ANYTHING = 4
};

static bool is_harmless(const struct sock_filter *step, bool may_fail)
{
    uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(step->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || (may_fail && action == SECCOMP_RET_ERRNO) ||
            action == SECCOMP_RET_LOG);
}

static bool jump_is_taken(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

static void follow_jump(const struct sock_filter *step, unsigned holds, uint32_t number,
                        unsigned char *next)
{
    for (unsigned kind = HOLDS_NUMBER; kind <= holds; kind <<= 1) {
        bool either = kind == HOLDS_ANYTHING || BPF_SRC(step->code) == BPF_X;
        bool taken = jump_is_taken(step, kind == HOLDS_NUMBER ? number : OUR_ARCHITECTURE);
        next[step->jt] |= either || taken ? holds & kind : 0;
        next[step->jf] |= either || !taken ? holds & kind : 0;
    }
}

static unsigned held_after(const struct sock_filter *step)
{
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, nr))
        return HOLDS_NUMBER;
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, arch))
        return HOLDS_ARCHITECTURE;
    return HOLDS_ANYTHING;
}

/* Follows every path that any arguments could take. The kernel has checked that all lead forward.
 */
static bool tolerates(const struct sock_fprog *filter, uint32_t number, bool may_fail)
{
    unsigned char reached[BPF_MAXINSNS + 1] = {HOLDS_ANYTHING};
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        if (!reached[at])
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (!is_harmless(step, may_fail))
                return false;
        } else if (step->code == (BPF_JMP | BPF_JA)) {
            reached[at + 1 + step->k] |= reached[at];
        } else if (BPF_CLASS(step->code) == BPF_JMP) {
            follow_jump(step, reached[at], number, &reached[at + 1]);
        } else {
            reached[at + 1] |= held_after(step);
        }
    }
    return true;
}

/* A signal's handler cannot do without its calls, so an error is no better than a kill. */
static bool allows_sampling(const struct sock_fprog *filter)
{
    bool allows = filter;
    for (size_t i = 0; allows && i < COUNT_OF(sampling_calls); i++)
        allows = tolerates(filter, sampling_calls[i], false);

    char *setting = allows ? NULL : getenv(SAMPLING_VARIABLE);
    if (setting && *setting)
        *setting = 'x';
    return allows;
}

static void fall_silent(void)
{
    static const char disabled[] = "SOJOURN_DISABLE=1";
    sjp_fall_silent();

    /* The filter outlasts exec. The entry is rewritten in place, since nothing may be allocated. */
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, SESSION_VARIABLE "=/", strlen(SESSION_VARIABLE "=/")) == 0)
            memcpy(*entry, disabled, sizeof(disabled));
    }
}

/* NULL is strict mode, which allows next to nothing. Returns whether timers may go on. */
static NEVER_INLINE bool note_filter(const struct sock_fprog *filter)
{
    bool tolerant = filter;
    for (size_t i = 0; tolerant && i < COUNT_OF(our_calls); i++)
        tolerant = tolerates(filter, our_calls[i], true);
    if (tolerant && getenv(EVENTS_VARIABLE)) /* Regions' counters take these too. */
        tolerant = tolerates(filter, SYS_fcntl, true) && tolerates(filter, SYS_ioctl, true);

    if (tolerant)
        sjp_filter_is_tolerant();
    else
        fall_silent();
    return allows_sampling(filter) && tolerant;
}

/* Whether the code loads that number and then, within a few instructions, calls the kernel. */
static bool has_raw_call(const char *code, size_t size, uint32_t number)
{
#ifdef __x86_64__
    const char load[] = {'\xb8', (char)number, (char)(number >> 8), 0, 0}; /* mov $number, %eax */
    const char call[] = {'\x0f', '\x05'};                                  /* syscall */
#else
    const uint32_t load[] = {0xd2800008 | number << 5}; /* mov x8, #number */
    const uint32_t call[] = {0xd4000001};               /* svc #0 */
#endif
    const char *end = code + size;
    for (; (code = memmem(code, end - code, load, sizeof(load))); code++) {
        if (memmem(code, min64(end - code, RAW_CALL_BYTES), call, sizeof(call)))
            return true;
    }
    return false;
}

/* Gives 1 for the caller's file if that can install a filter without libc, and -1 if not. */
static int inspect_caller(struct dl_phdr_info *info, size_t size, void *caller)
{
    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        const char *code = (const char *)(info->dlpi_addr + header->p_vaddr);
        if (header->p_type == PT_LOAD && header->p_flags & PF_R &&
            (uintptr_t)caller - (uintptr_t)code < header->p_memsz)
            return has_raw_call(code, header->p_memsz, SYS_seccomp) ||
                           has_raw_call(code, header->p_memsz, SYS_prctl)
                       ? 1
                       : -1;
    }
    return 0;
}

/*
 * Giving up privileges is the step before a filter. One that we do not see go in may kill even for
 * the question whether it is there.
 */
static bool note_prctl(int option, long mode, long filter, void *caller)
{
    if (option == PR_SET_SECCOMP)
        return note_filter((int)mode == SECCOMP_MODE_FILTER ? (void *)filter : NULL);
    if (option != PR_SET_NO_NEW_PRIVS)
        return true;

    bool unseen = dl_iterate_phdr(inspect_caller, caller) > 0;
    if (unseen)
        fall_silent();
    else
        sjp_privileges_given_up();
    return !unseen;
}

/* No timer may fire between a filter's going in and our reading it. Returns whether any stopped. */
static bool stop_timers_for(long number, long option)
{
    bool confines = number == SYS_seccomp
                        ? (unsigned)option <= SECCOMP_SET_MODE_FILTER
                        : number == SYS_prctl &&
                              ((int)option == PR_SET_SECCOMP || (int)option == PR_SET_NO_NEW_PRIVS);
    return UNLIKELY(confines) && sjp_sampling_stop(TIMER_SECCOMP);
}

static bool takes_descriptor(long number)
{
#ifdef SYS_open
    if (number == SYS_open || number == SYS_dup2)
        return true;
#endif
    return number == SYS_openat || number == SYS_dup || number == SYS_dup3;
}

/* Like libc's own, these take as many arguments as any call has, whatever the caller gave. */
#define TAKE_ARGUMENTS(words, last)              \
    va_list arguments;                           \
    va_start(arguments, last);                   \
    for (size_t i = 0; i < COUNT_OF(words); i++) \
        (words)[i] = va_arg(arguments, long);    \
    va_end(arguments)

EXPORTED int prctl(int option, ...)
{
    long words[4];
    TAKE_ARGUMENTS(words, option);
    bool stopped = stop_timers_for(SYS_prctl, option);
    int result = next_prctl()(option, words[0], words[1], words[2], words[3]);
    bool allowed =
        result != 0 || note_prctl(option, words[0], words[1], __builtin_return_address(0));
    if (stopped)
        sjp_sampling_filter_was_read(allowed);
    return result;
}

EXPORTED __attribute__((no_sanitize_address)) long syscall(long number, ...)
{
    long words[6];
    TAKE_ARGUMENTS(words, number);
    bool stopped = stop_timers_for(number, words[0]);
    bool concerns_signal = signals_before_syscall(number, words);
    bool gated = takes_descriptor(number);
    if (gated)
        sjp_descriptor_call_begin();
    long result =
        next_syscall()(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if (gated)
        sjp_descriptor_call_end();
    if (UNLIKELY(concerns_signal))
        signals_after_syscall(number, words, result);

    bool allowed = true;
    if (UNLIKELY(number == SYS_prctl) && result == 0)
        allowed = note_prctl((int)words[0], words[1], words[2], __builtin_return_address(0));
    if (UNLIKELY(number == SYS_seccomp) && result >= 0 &&
        (unsigned)words[0] <= SECCOMP_SET_MODE_FILTER)
        allowed =
            note_filter((unsigned)words[0] == SECCOMP_SET_MODE_FILTER ? (void *)words[2] : NULL);
    if (stopped)
        sjp_sampling_filter_was_read(allowed);
    return result;
}
