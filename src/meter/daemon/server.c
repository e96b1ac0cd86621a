#include "meter/daemon/server.h"

#include "base/meter_paths.h"
#include "base/text.h"
#include "meter/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int make_folder(const char *folder, struct error *error)
{
    if ((mkdir(folder, 0755) == 0 || errno == EEXIST) && access(folder, W_OK | X_OK) == 0)
        return 0;
    return FAIL(error, errno, "cannot use the folder %s: %s; SOJOURN_METER_DIR names another",
                folder, strerror(errno));
}

int server_reserve(struct server *server, struct error *error)
{
    if (!meter_socket_address(&server->address))
        return FAIL(error, ENAMETOOLONG, "SOJOURN_METER_DIR is too long for a socket's path");
    int result = make_folder(meter_socket_folder(), error);
    if (result == 0)
        result = make_folder(meter_history_folder(), error);
    if (result < 0)
        return result;

    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/meter.lock", meter_socket_folder());
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        return FAIL(error, errno, "cannot open %s: %s", path, strerror(errno));

    server->lock = lock;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0)
        return FAIL(error, errno, "a daemon is already running at %s", server->address.sun_path);
    return 0;
}

int server_listen(struct server *server, struct error *error)
{
    const char *path = server->address.sun_path;
    unlink(path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    server->listener = listener < 0 ? 0 : listener;

    /* Anyone may connect. What they may do depends on who they are. */
    mode_t mask = umask(0111);
    bool bound = listener >= 0 &&
                 bind(listener, (struct sockaddr *)&server->address, sizeof(server->address)) == 0;
    umask(mask);
    if (!bound || listen(listener, SOMAXCONN) != 0)
        return FAIL(error, errno, "cannot listen at %s: %s", path, strerror(errno));
    return 0;
}

static void drop_client(struct server *server, size_t index)
{
    close(server->clients[index].descriptor);
    free(server->clients[index].text);
    server->client_count--;
    memmove(&server->clients[index], &server->clients[index + 1],
            (server->client_count - index) * sizeof(*server->clients));
}

void server_close(struct server *server)
{
    while (server->client_count)
        drop_client(server, server->client_count - 1);
    if (server->listener) {
        unlink(server->address.sun_path);
        close(server->listener);
    }
    if (server->lock)
        close(server->lock);
}

static const char *after(const char *request, const char *verb)
{
    return starts_with(request, verb) ? request + strlen(verb) : NULL;
}

static void send_tables(struct daemon *daemon, FILE *reply)
{
    struct profile profile = {0};
    struct error error;
    rotation_describe(&daemon->rotation, &profile);
    if (recorder_health(daemon->recorder, &error) < 0)
        profile_warn(&profile, "%s", error.message);
    wire_write_profile(&profile, reply);
    profile_free(&profile);
}

static void answer(struct daemon *daemon, int socket, const char *request, FILE *reply)
{
    const char *cpu_text = after(request, "yield ");
    const char *words = after(request, "control ");
    int64_t cpu;
    struct ucred peer = {0};
    if (cpu_text && number_parse(cpu_text, EVERY_CPU, CPU_LIMIT - 1, &cpu)) {
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
        yielding_claim(&daemon->yielding, peer.pid, (int)cpu);
    } else if (words) {
        hotplug_check(daemon);
        control_obey(daemon, words, operator_refusal(socket), reply);
    } else if (strcmp(request, "tables") == 0) {
        hotplug_check(daemon);
        send_tables(daemon, reply);
    } else {
        fprintf(reply, "%cthe daemon does not know that request\n", WIRE_FAILURE);
    }
    fputs(WIRE_END, reply);
}

/* These two give false when the client is done with. */
static bool receive(struct client *client, struct daemon *daemon)
{
    ssize_t length =
        read(client->descriptor, client->text + client->size, WIRE_REQUEST_BYTES - client->size);
    if (length <= 0)
        return length < 0 && errno == EAGAIN;

    client->size += length;
    char *request = client->text;
    char *end = memchr(request, '\n', client->size);
    if (!end)
        return client->size < WIRE_REQUEST_BYTES;

    *end = '\0';
    client->text = NULL;
    char *text = NULL;
    size_t size = 0;
    FILE *reply = open_memstream(&text, &size);
    if (reply)
        answer(daemon, client->descriptor, request, reply);
    free(request);
    client->answered = reply && fclose(reply) == 0;
    client->text = text;
    client->size = size;
    return client->answered;
}

static bool serve_client(struct client *client, struct daemon *daemon)
{
    if (!client->answered && !receive(client, daemon))
        return false;
    if (!client->answered)
        return true;
    ssize_t length = send(client->descriptor, client->text + client->sent,
                          client->size - client->sent, MSG_NOSIGNAL);
    if (length < 0)
        return errno == EAGAIN;
    client->sent += length;
    return client->sent < client->size;
}

static void accept_client(struct server *server, struct daemon *daemon)
{
    int descriptor = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (descriptor < 0)
        return;
    struct client client = {descriptor, malloc(WIRE_REQUEST_BYTES)};
    if (!client.text || !serve_client(&client, daemon)) {
        close(descriptor);
        free(client.text);
        return;
    }

    if (server->client_count == SERVER_CLIENT_LIMIT)
        drop_client(server, 0);
    server->clients[server->client_count++] = client;
}

size_t server_polls(const struct server *server, struct pollfd *polls)
{
    polls[0] = (struct pollfd){server->listener, POLLIN};
    for (size_t i = 0; i < server->client_count; i++) {
        const struct client *client = &server->clients[i];
        polls[i + 1] = (struct pollfd){client->descriptor, client->answered ? POLLOUT : POLLIN};
    }
    return server->client_count + 1;
}

void server_serve(struct server *server, const struct pollfd *polls, struct daemon *daemon)
{
    for (size_t i = server->client_count; i-- > 0;) {
        if (polls[i + 1].revents && !serve_client(&server->clients[i], daemon))
            drop_client(server, i);
    }
    if (polls[0].revents)
        accept_client(server, daemon);
}
