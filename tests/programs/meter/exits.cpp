// Functions that end in awkward ways. `exits NAME` calls one, and prints bounds on its time.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <unistd.h>

#define KEPT __attribute__((noinline))

namespace
{
constexpr int CALLS = 20;
constexpr int NAP_US = 500;
volatile int naps;
} // namespace

extern "C" {
KEPT void throws_at_times(int call)
{
    usleep(NAP_US);
    if (call % 2 == 0)
        throw call;
    naps = naps + 1;
}

KEPT void finishes(int call)
{
    usleep(NAP_US);
    naps = call;
}

KEPT void jumps_within(int call)
{
    finishes(call + 1);
}

KEPT void jumps_to_libc(int call)
{
    if (call < 0)
        return;
    usleep(NAP_US);
    usleep(1);
}

KEPT void hands_on(int call)
{
    usleep(call);
}
}

#ifdef __x86_64__
// Its constant reads as four returns.
asm(".text; .type holds_data, @function; holds_data: .cfi_startproc\n"
    "mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3; .cfi_endproc");
#else
asm(".text; .type holds_data, @function; holds_data: .cfi_startproc\n"
    "ldr w0, 1f; ret; 1: .long 0xd65f03c0; .cfi_endproc");
#endif

// The calls that return are made from deeper in the stack than those that throw.
KEPT static void call_deeper(void (*function)(int), int call)
{
    function(call);
    naps = naps + 1;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    void (*function)(int) = strcmp(argv[1], "jumps_within") == 0    ? jumps_within
                            : strcmp(argv[1], "jumps_to_libc") == 0 ? jumps_to_libc
                                                                    : throws_at_times;
    long long returned = 0;
    auto began = std::chrono::steady_clock::now();
    for (int call = 0; call < CALLS; call++) {
        try {
            call % 2 ? call_deeper(function, call) : function(call);
            returned++;
        } catch (int) {
        }
    }
    std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
    printf("%lld %lld\n", returned * NAP_US * 1000, static_cast<long long>(took.count()));
}
