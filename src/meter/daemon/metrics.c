/* /metrics over HTTP, on a thread of its own. */
#include "meter/daemon/daemon.h"

#include <errno.h>

#ifdef HAVE_MICROHTTPD
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

enum {
    CONNECTION_LIMIT = 128,
    CONNECTIONS_KEPT = 120, /* The rest is room for those that are being closed. */
    CONNECTION_BYTES = 16384,
    IDLE_LIMIT_S = 10,
    PORT_LIMIT = 65535,
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *text,
                               size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_metrics(struct MHD_Connection *connection, struct daemon *daemon)
{
    struct profile profile = {0};
    pthread_mutex_lock(&daemon->lock);
    rotation_describe(&daemon->rotation, &profile);
    pthread_mutex_unlock(&daemon->lock);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = profile.out_of_memory ? NULL : open_memstream(&text, &size);
    if (stream)
        prometheus_write(&profile, stream);
    enum MHD_Result result =
        stream && fclose(stream) == 0 ? respond(connection, MHD_HTTP_OK, text, size) : MHD_NO;
    free(text);
    profile_free(&profile);
    return result;
}

static enum MHD_Result handle(void *daemon, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, void **state)
{
    static const char hint[] = "Sojourn's meter serves only GET /metrics.\n";
    (void)version, (void)body, (void)body_size, (void)state;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, hint, strlen(hint));
    if (strcmp(url, "/metrics") != 0)
        return respond(connection, MHD_HTTP_NOT_FOUND, hint, strlen(hint));
    return send_metrics(connection, daemon);
}

/* Oldest first. Only the HTTP thread uses them. */
static struct {
    int sockets[CONNECTION_LIMIT];
    size_t count;
} clients;

static void forget_client(size_t index)
{
    memmove(clients.sockets + index, clients.sockets + index + 1,
            (--clients.count - index) * sizeof(*clients.sockets));
}

/* At its limit the server would accept nobody, so idle clients could keep a scraper out. */
static void make_room(void *context, struct MHD_Connection *connection, void **state,
                      enum MHD_ConnectionNotificationCode event)
{
    (void)context, (void)state;
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    for (size_t i = 0; i < clients.count; i++) {
        if (clients.sockets[i] == socket)
            forget_client(i);
    }
    if (event != MHD_CONNECTION_NOTIFY_STARTED)
        return;

    if (clients.count == CONNECTIONS_KEPT) {
        shutdown(clients.sockets[0], SHUT_RDWR);
        forget_client(0);
    }
    clients.sockets[clients.count++] = socket;
}

static int resolve(const char *address, struct addrinfo **found, struct error *error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    int64_t number;
    if (!number_parse(port, 0, PORT_LIMIT, &number))
        return FAIL(error, EINVAL, "--listen takes HOST:PORT or PORT, as in :9469, not '%s'",
                    address);

    char host[NI_MAXHOST];
    int length = colon ? (int)(colon - address) : 0;
    bool bracketed = length >= 2 && address[0] == '[' && address[length - 1] == ']';
    snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, address + bracketed);
    int code = getaddrinfo(*host ? host : "127.0.0.1", format_integer(number).text,
                           &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    return code ? FAIL(error, EINVAL, "cannot listen on %s: %s", address, gai_strerror(code)) : 0;
}

static void name_url(int listener, struct daemon *daemon)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char host[64] = "";
    char port[8] = "";
    if (getsockname(listener, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(daemon->metrics_url, sizeof(daemon->metrics_url),
             bound.ss_family == AF_INET6 ? "http://[%s]:%s/metrics" : "http://%s:%s/metrics", host,
             port);
}

static int open_listener(const char *address, struct error *error)
{
    struct addrinfo *found;
    int result = resolve(address, &found, error);
    if (result < 0)
        return result;

    for (const struct addrinfo *choice = found; choice; choice = choice->ai_next) {
        int listener = socket(choice->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (listener >= 0 &&
            setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
            bind(listener, choice->ai_addr, choice->ai_addrlen) == 0 &&
            listen(listener, SOMAXCONN) == 0) {
            result = listener;
            break;
        }
        result = FAIL(error, errno, "cannot listen on %s: %s", address, strerror(errno));
        if (listener >= 0)
            close(listener);
    }
    freeaddrinfo(found);
    return result;
}

int metrics_start(struct daemon *daemon, const char *address, struct error *error)
{
    int listener = open_listener(address, error);
    if (listener < 0)
        return listener;
    name_url(listener, daemon);
    daemon->http = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, daemon,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_LIMIT_S, MHD_OPTION_NOTIFY_CONNECTION, make_room, NULL, MHD_OPTION_END);
    return daemon->http ? 0 : FAIL(error, EIO, "cannot start the HTTP server on %s", address);
}

void metrics_stop(struct daemon *daemon)
{
    if (daemon->http)
        MHD_stop_daemon(daemon->http);
}
#else
int metrics_start(struct daemon *daemon, const char *address, struct error *error)
{
    (void)address, (void)daemon;
    return FAIL(error, ENOSYS, "--listen needs a Sojourn built with libmicrohttpd");
}

void metrics_stop(struct daemon *daemon)
{
    (void)daemon;
}
#endif
