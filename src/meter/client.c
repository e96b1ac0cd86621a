#include "meter/client.h"

#include "base/meter_paths.h"
#include "meter/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

static int cannot_talk(const struct sockaddr_un *address, struct error *error)
{
    if (errno == ENOENT || errno == ECONNREFUSED || errno == ENOTDIR)
        return FAIL(error, ENOENT,
                    "no daemon is running at %s; start one with `sojourn meter serve`",
                    address->sun_path);
    if (errno == EAGAIN)
        return FAIL(error, ETIMEDOUT, "the daemon at %s does not answer; is it stopped?",
                    address->sun_path);
    return FAIL(error, errno, "cannot talk to the daemon at %s: %s", address->sun_path,
                strerror(errno));
}

static bool send_line(int socket, const char *text)
{
    struct iovec parts[] = {{(void *)text, strlen(text)}, {"\n", 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

/* Gives the reply without its last line, or NULL with errno set. */
static char *receive(int socket)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;

    char block[WIRE_REQUEST_BYTES];
    ssize_t length;
    while ((length = TEMP_FAILURE_RETRY(read(socket, block, sizeof(block)))) > 0)
        fwrite(block, 1, length, stream);
    int failure = length < 0 ? errno : ECONNRESET;
    size_t end = strlen(WIRE_END);
    if (fclose(stream) == 0 && size >= end && strcmp(text + size - end, WIRE_END) == 0 &&
        (size == end || text[size - end - 1] == '\n')) {
        text[size - end] = '\0';
        return text;
    }

    free(text);
    errno = failure;
    return NULL;
}

int meter_ask(const char *request, int timeout_ms, char **reply, struct error *error)
{
    *reply = NULL;
    struct sockaddr_un address;
    if (!meter_socket_address(&address))
        return FAIL(error, ENAMETOOLONG, "SOJOURN_METER_DIR is too long for a socket's path");

    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link >= 0 && setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
        setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
        connect(link, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        send_line(link, request))
        *reply = receive(link);
    int result = *reply ? 0 : cannot_talk(&address, error);
    if (link >= 0)
        close(link);
    return result;
}

int meter_fetch(struct profile *profile, int timeout_ms, struct error *error)
{
    char *reply;
    int result = meter_ask("tables", timeout_ms, &reply, error);
    if (result == 0)
        result = wire_read_profile(reply, profile, error);
    free(reply);
    return result;
}
