/* The control socket. No call waits for a client; when there are too many, the oldest goes. */
#pragma once

#include "meter/daemon/daemon.h"

#include <poll.h>
#include <sys/un.h>

enum {
    SERVER_CLIENT_LIMIT = 64,
    SERVER_POLL_LIMIT = SERVER_CLIENT_LIMIT + 1,
};

struct client {
    int descriptor;
    char *text; /* The request, and then the reply. */
    size_t size;
    size_t sent;
    bool answered;
};

struct server {
    int listener; /* Here and below, 0 if there is none. */
    int lock;
    struct sockaddr_un address;
    struct client clients[SERVER_CLIENT_LIMIT]; /* Oldest first. */
    size_t client_count;
};

/* Makes the folders, and fails if another daemon has them. */
int server_reserve(struct server *server, struct error *error);

int server_listen(struct server *server, struct error *error);
void server_close(struct server *server);

/* Fills at most SERVER_POLL_LIMIT, and gives their number. */
size_t server_polls(const struct server *server, struct pollfd *polls);
void server_serve(struct server *server, const struct pollfd *polls, struct daemon *daemon);
