#include "agents/process/go.h"

#include "base/number.h"
#include "base/text.h"
#include "linux/go_start.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* `sojourn` may be stopped, or waiting for whoever reads its output. */
static const struct timeval patience = {.tv_sec = 1};

static struct sockaddr_un address;
static int64_t inherited_filters;

__attribute__((constructor)) static void take_setting(void)
{
    const char *setting = secure_getenv(GO_START_VARIABLE);
    inherited_filters = setting ? number_scan(&setting) : UNKNOWN;
    if (!known(inherited_filters) || *setting++ != ':')
        return;
    address.sun_family = AF_UNIX;
    text_copy(address.sun_path, sizeof(address.sun_path), setting);
}

static bool await_answer(int connection)
{
    char answer;
    ssize_t size = read(connection, &answer, 1);
    /* Being held and let go ends a timed read early. */
    if (size < 0 && errno == EINTR)
        size = read(connection, &answer, 1);
    return size == 1;
}

static int ask(struct go_start_request request)
{
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0 &&
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
        connect(connection, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
        send(connection, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
        await_answer(connection))
        return connection;
    close(connection);
    return -1;
}

int go_start_announce(const char *program, bool search, bool spawns)
{
    if (!address.sun_family || !program)
        return -1;
    int saved_errno = errno;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    /* A filter that came after `sojourn` may punish sockets. */
    enum go_start_kind kind = go_start_count_filters() == inherited_filters
                                  ? go_start_judge(program, search)
                                  : GO_START_NONE;
    if (kind == GO_START_EXEC && spawns)
        kind = GO_START_SPAWN;
    int connection = kind ? ask((struct go_start_request){kind, gettid()}) : -1;
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return connection;
}

/* Waits to be let go, so that no system call of the program's own is interrupted for that. */
void go_start_returned(int connection)
{
    if (connection < 0)
        return;
    int saved_errno = errno;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    shutdown(connection, SHUT_WR);
    await_answer(connection);
    close(connection);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
}
