#include "runtime/stacks/bounds.h"

#include "runtime/guards/guards.h"
#include "runtime/guards/raw.h"
#include "runtime/runtime.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    /* The kernel maps nothing else this near to the main stack's top. */
    MAIN_STACK_GAP_BYTES = 128 << 20,
    /* Above what we can see of a stack's top: glibc's descriptor, or the program's path. */
    UNSEEN_TOP_BYTES = 8 << 10,
    LARGEST_FOREIGN_FRAME_BYTES = 1 << 20,
    WORKING_ROOM_BYTES = 16 << 10,
};

__thread struct stack_bounds sjp_thread_stack __attribute__((tls_model("initial-exec")));

/* Spans the stacks that are known to lie in frames of the thread's own. */
static __thread struct stack_bounds carved __attribute__((tls_model("initial-exec")));

extern void *__libc_stack_end;

/* glibc keeps a thread's descriptor and its thread-local variables just above its stack. */
void stack_bounds_set(size_t size)
{
    uintptr_t descriptor = (uintptr_t)pthread_self();
    uintptr_t top = max64((int64_t)descriptor, (int64_t)&errno) + UNSEEN_TOP_BYTES;
    if (size)
        sjp_thread_stack = (struct stack_bounds){top - size, descriptor};
}

void stack_bounds_find_main(void)
{
    uintptr_t high = (uintptr_t)__libc_stack_end;
    struct rlimit limit;
    if (sjp_thread_stack.high || gettid() != runtime.pid || getrlimit(RLIMIT_STACK, &limit) != 0)
        return;

    size_t size = limit.rlim_cur < MAIN_STACK_GAP_BYTES ? limit.rlim_cur : MAIN_STACK_GAP_BYTES;
    uintptr_t top = max64((int64_t)high, (int64_t)getauxval(AT_EXECFN)) + UNSEEN_TOP_BYTES;
    sjp_thread_stack = (struct stack_bounds){top - size, high};
}

static bool is_on_thread_stack(uintptr_t sp)
{
    return sp >= sjp_thread_stack.low && sp < sjp_thread_stack.high;
}

bool stack_can_read(uintptr_t sp, const uintptr_t *word)
{
    if (stack_is_known(sp, (uintptr_t)(word + 1)))
        return true;
    if (is_on_thread_stack(sp) || (uintptr_t)word - sp > LARGEST_FOREIGN_FRAME_BYTES ||
        sjp_is_under_valgrind() || !sjp_may_call_kernel())
        return false;

    /* The kernel fetches the mask before it finds that there is no such operation. */
    return raw_call(SYS_rt_sigprocmask, -1, (long)word, 0, sizeof(*word)) == -EINVAL;
}

void sjp_stack_note_other(const stack_t *stack)
{
    /* While the bounds are not known, any stack above this frame may be such a one. */
    uintptr_t low = (uintptr_t)stack->ss_sp;
    uintptr_t high = low + stack->ss_size;
    if (sjp_thread_stack.high ? !is_on_thread_stack(low)
                              : low < (uintptr_t)__builtin_frame_address(0))
        return;
    carved.low = carved.high && carved.low < low ? carved.low : low;
    carved.high = carved.high > high ? carved.high : high;
}

bool with_stack_room(void (*work)(void *context), void *context)
{
    uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
    bool has_room = is_on_thread_stack(sp) && sp - sjp_thread_stack.low >= WORKING_ROOM_BYTES &&
                    (sp >= carved.high || sp < carved.low);
    if (UNLIKELY(!has_room && !local.on_own_stack))
        return sjp_on_own_stack(work, context);

    work(context);
    return true;
}
