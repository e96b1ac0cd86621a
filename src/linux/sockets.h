/*
 * What the kernel tells of other processes' sockets. It is asked through sock_diag, or for another
 * network namespace through /proc. Taking a copy of the descriptor would be simpler, but could
 * delay the program's own close.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"

#include <netinet/in.h>

#include <linux/inet_diag.h>

enum socket_role {
    SOCKET_LISTENING, /* Or bound, to receive datagrams. */
    SOCKET_ACCEPTED,
    SOCKET_OUTBOUND,
    SOCKET_PAIRED,
};

enum {
    SOCKET_NAME_BYTES = 112
};

struct socket_facts {
    enum socket_role role;
    char name[SOCKET_NAME_BYTES]; /* The peer of an outbound one, else where it listens. */
    uint64_t peer_inode;          /* On this machine, or 0. */
    uint8_t family;
    uint8_t protocol;
    struct inet_diag_sockid id;
};

struct inet_socket {
    struct inet_diag_sockid id; /* IPv4 addresses are mapped to IPv6. */
    uint64_t inode;
    uint8_t family;
    uint8_t protocol;
    bool connected;
};

/* The sockets of one protocol at one instant. A zeroed one is empty. */
struct socket_table {
    ARRAY(struct inet_socket) sockets;
    struct map index;
};

/* Replaces the table by that of the process's network namespace. It can take a millisecond. */
void socket_table_read(struct socket_table *table, int64_t pid, uint8_t protocol);
bool socket_table_find(const struct socket_table *table, uint64_t inode,
                       struct socket_facts *facts);
void socket_table_free(struct socket_table *table);

bool unix_socket_find(int64_t pid, uint64_t inode, struct socket_facts *facts);

/* Whether a TCP socket has sent more recently than it has received. UNKNOWN if we cannot tell. */
int64_t socket_awaits_reply(const struct socket_facts *facts);
