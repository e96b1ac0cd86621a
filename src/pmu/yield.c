#include "pmu/yield.h"

#include "base/clock.h"
#include "base/meter_paths.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_NS NS_PER_S
#define SILENT_GAP_NS (30 * NS_PER_S)
#define FRESH_NS (200 * NS_PER_MS) /* Well within the second for which the daemon stays off. */

static int64_t silent_until_ns;
static int64_t all_granted_until_ns;
static int64_t all_granted_pid;

/* Raw system calls, since libc's are cancellation points. */
static bool is_answered(long link, int64_t deadline_ns)
{
    long ready;
    do {
        int64_t left_ns = max64(deadline_ns - clock_now_ns(), 0);
        ready = syscall(SYS_ppoll, &(struct pollfd){(int)link, POLLIN}, 1,
                        &(struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S}, NULL, 0);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static void ask(long link, int cpu, int64_t now_ns)
{
    char request[64];
    char *end = stpcpy(stpcpy(stpcpy(request, "yield "), format_integer(cpu).text), "\n");
    if (syscall(SYS_sendto, link, request, end - request, MSG_NOSIGNAL, NULL, 0) < 0)
        return;

    if (!is_answered(link, now_ns + PATIENCE_NS)) {
        STORE(silent_until_ns, now_ns + SILENT_GAP_NS);
    } else if (cpu < 0) {
        STORE(all_granted_pid, getpid());
        STORE(all_granted_until_ns, now_ns + FRESH_NS);
    }
}

void meter_ask_to_yield(int cpu)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < LOAD(silent_until_ns) ||
        (now_ns < LOAD(all_granted_until_ns) && LOAD(all_granted_pid) == getpid()))
        return;
    struct sockaddr_un address;
    if (!meter_socket_address(&address) ||
        syscall(SYS_faccessat, AT_FDCWD, address.sun_path, F_OK) != 0)
        return;

    long link = syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link < 0)
        return;
    if (syscall(SYS_connect, link, &address, sizeof(address)) == 0)
        ask(link, cpu, now_ns);
    syscall(SYS_close, link);
}
