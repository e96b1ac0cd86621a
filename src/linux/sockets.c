#include "linux/sockets.h"

#include "base/hash.h"
#include "linux/task.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first key of a table's index. */
enum {
    BY_INODE,
    BY_ENDS,
    BY_LISTENING_PORT
};

/* TCP's, which only <netinet/tcp.h> has, whose tcp_info is too old. */
enum {
    STATE_SYN_SENT = 2,
    STATE_TIME_WAIT = 6
};

typedef void answer_taker(const struct nlmsghdr *answer, void *context);

/* False if the kernel refuses, or has no such socket. */
static bool ask(const void *request, size_t size, bool dump, answer_taker *take, void *context)
{
    struct nlmsghdr header = {NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
                              NLM_F_REQUEST | (dump ? NLM_F_DUMP : 0)};
    struct iovec parts[] = {{&header, sizeof(header)}, {(void *)request, size}};
    int channel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (channel < 0)
        return false;

    static struct nlmsghdr answers[2048];
    bool going = sendmsg(channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) > 0;
    bool answered = false;
    while (going) {
        ssize_t left = recv(channel, answers, sizeof(answers), MSG_DONTWAIT);
        going = left > 0;
        for (struct nlmsghdr *answer = answers; going && NLMSG_OK(answer, left);
             answer = NLMSG_NEXT(answer, left)) {
            answered = answer->nlmsg_type != NLMSG_ERROR;
            going = answer->nlmsg_type == SOCK_DIAG_BY_FAMILY;
            if (going)
                take(answer, context);
        }
        going &= dump;
    }
    close(channel);
    return answered;
}

static const struct rtattr *find_attribute(const struct nlmsghdr *answer, size_t fixed_size,
                                           int type)
{
    int left = (int)(answer->nlmsg_len - NLMSG_LENGTH(fixed_size));
    const struct rtattr *attribute = (const void *)((const char *)NLMSG_DATA(answer) + fixed_size);
    for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == type)
            return attribute;
    }
    return NULL;
}

static bool shares_our_network(int64_t pid)
{
    struct stat theirs;
    struct stat ours;
    return stat(task_path(pid, 0, "ns/net").text, &theirs) != 0 ||
           stat(task_path(0, 0, "ns/net").text, &ours) != 0 || theirs.st_ino == ours.st_ino;
}

static uint64_t ends_key(const uint32_t *own, uint16_t own_port, const uint32_t *far,
                         uint16_t far_port)
{
    uint64_t key = (uint64_t)own_port << 16 | far_port;
    for (size_t i = 0; i < 4; i++)
        key = hash_pair(key, (uint64_t)own[i] << 32 | far[i]);
    return key;
}

static void map_to_ipv6(uint32_t *address)
{
    const uint32_t mapped[] = {0, 0, htonl(0xffff), address[0]};
    memcpy(address, mapped, sizeof(mapped));
}

static void table_add(struct socket_table *table, struct inet_socket socket)
{
    struct inet_diag_sockid *id = &socket.id;
    if (socket.family == AF_INET) {
        map_to_ipv6(id->idiag_src);
        map_to_ipv6(id->idiag_dst);
    }
    socket.connected = id->idiag_dport != 0;
    struct inet_socket *added = ARRAY_PUSH(&table->sockets);
    if (!added)
        return;
    *added = socket;

    const uint64_t keys[][2] = {
        {BY_INODE, socket.inode},
        {socket.connected ? BY_ENDS : BY_LISTENING_PORT,
         socket.connected ? ends_key(id->idiag_src, id->idiag_sport, id->idiag_dst, id->idiag_dport)
                          : id->idiag_sport},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        map_put(&table->index, keys[i][0], keys[i][1], added - table->sockets.items);
}

static void take_inet_socket(const struct nlmsghdr *answer, void *table)
{
    const struct inet_diag_msg *message = NLMSG_DATA(answer);
    table_add(table,
              (struct inet_socket){message->id, message->idiag_inode, message->idiag_family});
}

/* An address is printed as one or four words of the machine's byte order. */
static void parse_address(const char *text, uint32_t *address, uint16_t *port)
{
    for (size_t i = 0; i < 4 && strcspn(text, ":") >= 8; i++, text += 8) {
        char word[9] = "";
        memcpy(word, text, 8);
        address[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    *port = htons((uint16_t)strtoul(text + (*text == ':'), NULL, 16));
}

static void read_proc_table(struct socket_table *table, int64_t pid, uint8_t family,
                            uint8_t protocol)
{
    char name[16];
    snprintf(name, sizeof(name), "net/%s%s", protocol == IPPROTO_TCP ? "tcp" : "udp",
             family == AF_INET6 ? "6" : "");
    FILE *file = fopen(task_path(pid, 0, name).text, "re");
    if (!file)
        return;

    for (char line[256], own[48], far[48], inode[24]; fgets(line, sizeof(line), file);) {
        struct inet_socket socket = {.family = family};
        if (sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23[0-9]", own, far, inode) != 3)
            continue;
        parse_address(own, socket.id.idiag_src, &socket.id.idiag_sport);
        parse_address(far, socket.id.idiag_dst, &socket.id.idiag_dport);
        socket.inode = strtoull(inode, NULL, 10);
        if (socket.inode)
            table_add(table, socket);
    }
    fclose(file);
}

void socket_table_read(struct socket_table *table, int64_t pid, uint8_t protocol)
{
    socket_table_free(table);
    bool ours = shares_our_network(pid);
    static const uint8_t families[] = {AF_INET, AF_INET6};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct inet_diag_req_v2 request = {families[i], protocol,
                                           .idiag_states = ~(1U << STATE_TIME_WAIT) & 0xfff};
        if (!ours || !ask(&request, sizeof(request), true, take_inet_socket, table))
            read_proc_table(table, pid, families[i], protocol);
    }
    FOR_EACH(socket, &table->sockets)
        socket->protocol = ours ? protocol : 0;
}

static const struct inet_socket *table_get(const struct socket_table *table, uint64_t kind,
                                           uint64_t key)
{
    int64_t index = map_get(&table->index, kind, key);
    return known(index) ? &table->sockets.items[index] : NULL;
}

static void name_address(char *name, const uint32_t *address, uint16_t port)
{
    char text[INET6_ADDRSTRLEN];
    bool short_form = IN6_IS_ADDR_V4MAPPED(address);
    inet_ntop(short_form ? AF_INET : AF_INET6, address + (short_form ? 3 : 0), text, sizeof(text));
    snprintf(name, SOCKET_NAME_BYTES, short_form ? "%s:%u" : "[%s]:%u", text, ntohs(port));
}

bool socket_table_find(const struct socket_table *table, uint64_t inode, struct socket_facts *facts)
{
    const struct inet_socket *socket = table_get(table, BY_INODE, inode);
    if (!socket)
        return false;
    const struct inet_diag_sockid *id = &socket->id;
    *facts =
        (struct socket_facts){.family = socket->family, .protocol = socket->protocol, .id = *id};

    const struct inet_socket *listener = table_get(table, BY_LISTENING_PORT, id->idiag_sport);
    if (!socket->connected || listener) {
        facts->role = socket->connected ? SOCKET_ACCEPTED : SOCKET_LISTENING;
        name_address(facts->name, (socket->connected ? listener : socket)->id.idiag_src,
                     id->idiag_sport);
    } else {
        facts->role = SOCKET_OUTBOUND;
        name_address(facts->name, id->idiag_dst, id->idiag_dport);
    }

    /* A connection has no inode until it is accepted, and till then is the listener's. */
    const struct inet_socket *peer = table_get(
        table, BY_ENDS, ends_key(id->idiag_dst, id->idiag_dport, id->idiag_src, id->idiag_sport));
    if (peer && !peer->inode)
        peer = table_get(table, BY_LISTENING_PORT, id->idiag_dport);
    facts->peer_inode = peer && socket->connected ? peer->inode : 0;
    return true;
}

void socket_table_free(struct socket_table *table)
{
    ARRAY_FREE(&table->sockets);
    map_free(&table->index);
}

static void take_unix_socket(const struct nlmsghdr *answer, void *context)
{
    struct socket_facts *facts = context;
    size_t message_size = sizeof(struct unix_diag_msg);
    const struct rtattr *name = find_attribute(answer, message_size, UNIX_DIAG_NAME);
    const struct rtattr *peer = find_attribute(answer, message_size, UNIX_DIAG_PEER);
    facts->peer_inode = peer ? *(const uint32_t *)RTA_DATA(peer) : 0;
    if (!name)
        return;

    facts->role = peer ? SOCKET_ACCEPTED : SOCKET_LISTENING;
    memcpy(facts->name, RTA_DATA(name), min64((int64_t)RTA_PAYLOAD(name), SOCKET_NAME_BYTES - 1));
    if (!*facts->name)
        *facts->name = '@';
}

static bool ask_unix(uint64_t inode, struct socket_facts *facts)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_states = ~0U,
                                    .udiag_ino = (uint32_t)inode,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                    .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    *facts = (struct socket_facts){.family = AF_UNIX, .role = SOCKET_PAIRED};
    return ask(&request, sizeof(request), false, take_unix_socket, facts);
}

/* /proc has no peers, so a client's socket stays without a name. */
static bool find_unix_in_proc(int64_t pid, uint64_t inode, struct socket_facts *facts)
{
    FILE *file = fopen(task_path(pid, 0, "net/unix").text, "re");
    bool found = false;
    for (char line[256], state[8], number[24]; file && !found && fgets(line, sizeof(line), file);) {
        *facts = (struct socket_facts){.family = AF_UNIX, .role = SOCKET_PAIRED};
        int fields =
            sscanf(line, "%*s %*s %*s %*s %*s %7s %23s %111[^\n]", state, number, facts->name);
        found = fields >= 2 && strtoull(number, NULL, 10) == inode;
        if (fields == 3)
            facts->role = strcmp(state, "03") == 0 ? SOCKET_ACCEPTED : SOCKET_LISTENING;
    }
    if (file)
        fclose(file);
    return found;
}

bool unix_socket_find(int64_t pid, uint64_t inode, struct socket_facts *facts)
{
    if (!ask_unix(inode, facts))
        return find_unix_in_proc(pid, inode, facts);

    struct socket_facts peer;
    if (facts->role == SOCKET_PAIRED && facts->peer_inode && ask_unix(facts->peer_inode, &peer) &&
        *peer.name) {
        facts->role = SOCKET_OUTBOUND;
        memcpy(facts->name, peer.name, sizeof(peer.name));
    }
    return true;
}

static void take_turn(const struct nlmsghdr *answer, void *awaits)
{
    const struct inet_diag_msg *message = NLMSG_DATA(answer);
    const struct rtattr *attribute = find_attribute(answer, sizeof(*message), INET_DIAG_INFO);
    struct tcp_info info = {0};
    if (attribute)
        memcpy(&info, RTA_DATA(attribute), min64((int64_t)RTA_PAYLOAD(attribute), sizeof(info)));

    /* These are ages in ticks, which tie where a request follows a reply at once, or the reverse.
     */
    bool tied = info.tcpi_last_data_sent == info.tcpi_last_data_recv;
    bool unanswered =
        info.tcpi_data_segs_out > info.tcpi_data_segs_in || message->idiag_state == STATE_SYN_SENT;
    *(int64_t *)awaits = tied ? unanswered : info.tcpi_last_data_sent < info.tcpi_last_data_recv;
}

int64_t socket_awaits_reply(const struct socket_facts *facts)
{
    if (facts->protocol != IPPROTO_TCP)
        return UNKNOWN;
    struct inet_diag_req_v2 request = {facts->family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
                                       .idiag_states = ~0U, .id = facts->id};
    if (facts->family == AF_INET) {
        request.id.idiag_src[0] = request.id.idiag_src[3];
        request.id.idiag_dst[0] = request.id.idiag_dst[3];
    }
    int64_t awaits = 0;
    ask(&request, sizeof(request), false, take_turn, &awaits);
    return awaits;
}
