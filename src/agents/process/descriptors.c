/*
 * Brackets the calls that give a program a descriptor whose number it could foresee, or that close
 * a standard one or a whole range: see runtime/guards/descriptors.c. Not accept and recvmsg, which
 * wait for long.
 */
#include "agents/process/go.h"
#include "runtime/guards/guards.h"

#include <dlfcn.h>
#include <linux/fcntl.h>

/* Each with the condition on its arguments under which it takes a number. */
#define DUPLICATES ((int)second == F_DUPFD || (int)second == F_DUPFD_CLOEXEC)
#define GATED_CALLS(X)     \
    X(open, true)          \
    X(open64, true)        \
    X(__open_2, true)      \
    X(__open64_2, true)    \
    X(openat, true)        \
    X(openat64, true)      \
    X(__openat_2, true)    \
    X(__openat64_2, true)  \
    X(creat, true)         \
    X(creat64, true)       \
    X(fopen, true)         \
    X(fopen64, true)       \
    X(opendir, true)       \
    X(mkstemp, true)       \
    X(mkstemp64, true)     \
    X(dup, true)           \
    X(dup2, true)          \
    X(dup3, true)          \
    X(fcntl, DUPLICATES)   \
    X(fcntl64, DUPLICATES) \
    X(pipe, true)          \
    X(pipe2, true)         \
    X(socket, true)        \
    X(socketpair, true)    \
    X(eventfd, true)       \
    X(epoll_create1, true) \
    X(memfd_create, true)  \
    CLOSING_CALLS(X)
#define CLOSING_CALLS(X)           \
    X(close, (unsigned)first <= 2) \
    X(close_range, true)           \
    X(closefrom, true)

/* Both architectures pass these in the same registers whatever their types, and however many. */
typedef long any_call(long first, ...);

static ALWAYS_INLINE any_call *find(any_call **found, const char *name)
{
    if (UNLIKELY(!LOAD(*found)))
        STORE(*found, (any_call *)dlsym(RTLD_NEXT, name));
    return LOAD(*found);
}

#define DECLARE_NEXT(name, takes_number) static any_call *next_##name;
GATED_CALLS(DECLARE_NEXT)

static NEVER_INLINE long call_gated(long first, long second, long third, long fourth,
                                    any_call *call)
{
    sjp_descriptor_call_begin();
#define IS_CALLED(name, takes_number) || call == LOAD(next_##name)
    if (false CLOSING_CALLS(IS_CALLED))
        sjp_standard_descriptor_closing();
    long result = call(first, second, third, fourth);
    sjp_descriptor_call_end();
    return result;
}

#define DEFINE_GATED(name, takes_number)                                                  \
    EXPORTED __attribute__((weak)) long gated_##name(long first, long second, long third, \
                                                     long fourth) __asm__(#name);         \
    long gated_##name(long first, long second, long third, long fourth)                   \
    {                                                                                     \
        any_call *call = find(&next_##name, #name);                                       \
        if (__libc_single_threaded || !(takes_number))                                    \
            return call(first, second, third, fourth);                                    \
        return call_gated(first, second, third, fourth, call);                            \
    }

GATED_CALLS(DEFINE_GATED)

/* All are found now: later, dlsym would forget the program's dlerror, or wait for its dlopen. */
__attribute__((constructor)) static void prepare(void)
{
#define FIND(name, takes_number) find(&next_##name, #name);
    GATED_CALLS(FIND)
    dlerror();
    if (!go_is_this_program())
        sjp_descriptors_are_gated();
}
