#include "instruments/wall/channels.h"

#include "base/hash.h"
#include "base/number.h"

#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#define RATION_BURST_NS (4 * NS_PER_S)

enum {
    CHANNEL_LIMIT = 16384, /* Then all are forgotten, and found again as they are needed. */
    VISITED_DESCRIPTORS = 4096,
};

/* What follows "anon_inode:". */
static const struct {
    const char *link;
    enum cause cause;
    const char *name;
} anonymous[] = {
    {"[eventfd]", CAUSE_NONE, "an eventfd"}, {"[timerfd]", CAUSE_TIMER, "a timerfd"},
    {"[signalfd]", CAUSE_SIGNAL, "signals"}, {"[pidfd]", CAUSE_CHILD, "a pidfd"},
    {"[eventpoll]", CAUSE_POLL, "an epoll"}, {"inotify", CAUSE_NONE, "inotify"},
};

bool ration_allows(const struct wall_sampler *sampler, const struct ration *ration)
{
    return sampler->now_ns >= ration->next_ns;
}

void ration_charge(struct ration *ration, int64_t began_cpu_ns)
{
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
    ration->next_ns =
        max64(ration->next_ns, clock_now_ns() - RATION_BURST_NS) + cost_ns * REST_PER_WORK;
}

static void forget_channels(struct channels *channels)
{
    FOR_EACH(channel, &channels->each) {
        free((*channel)->link);
        free(*channel);
    }
    ARRAY_FREE(&channels->each);
    map_free(&channels->index);
}

void channels_free(struct channels *channels)
{
    if (!channels)
        return;
    forget_channels(channels);
    socket_table_free(&channels->tables[0]);
    socket_table_free(&channels->tables[1]);
    free(channels);
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool is_terminal(const struct statx *status)
{
    unsigned major = status->stx_rdev_major;
    return S_ISCHR(status->stx_mode) && (major == 4 || major == 5 || major == 188 || major == 204 ||
                                         (major >= 136 && major <= 143));
}

static void classify(struct channel *channel, const char *path)
{
    const char *kind = after(channel->link, "anon_inode:");
    channel->is_socket = after(channel->link, "socket:");
    channel->resolved = !channel->is_socket;
    if (channel->is_socket) {
        channel->cause = CAUSE_NETWORK;
    } else if (after(channel->link, "pipe:")) {
        channel->cause = CAUSE_PIPE;
    } else if (kind) {
        channel->name = kind;
        for (size_t i = 0; i < COUNT_OF(anonymous); i++) {
            if (strcmp(kind, anonymous[i].link) == 0) {
                channel->cause = anonymous[i].cause;
                channel->name = anonymous[i].name;
            }
        }
    } else {
        /* The program may be waiting for a dead file server, which must not be asked. */
        struct statx status = {0};
        statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status);
        channel->name = channel->link;
        channel->cause = S_ISFIFO(status.stx_mode) ? CAUSE_PIPE : CAUSE_DISK;
        if (S_ISCHR(status.stx_mode))
            channel->cause = is_terminal(&status) ? CAUSE_TERMINAL : CAUSE_NONE;
    }
}

static bool find_inet_socket(struct wall_sampler *sampler, int64_t pid, uint64_t inode, bool is_udp,
                             struct socket_facts *facts)
{
    struct channels *channels = sampler->channels;
    struct socket_table *table = &channels->tables[is_udp];
    if (socket_table_find(table, inode, facts))
        return true;
    if (!ration_allows(sampler, &channels->table_ration))
        return false;

    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    socket_table_read(table, pid, is_udp ? IPPROTO_UDP : IPPROTO_TCP);
    ration_charge(&channels->table_ration, began_ns);
    return socket_table_find(table, inode, facts);
}

static void resolve_socket(struct wall_sampler *sampler, int64_t pid, struct channel *channel,
                           const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
    uint64_t inode = strtoull(after(channel->link, "socket:["), NULL, 10);
    struct socket_facts *facts = &channel->socket;
    if (after(protocol, "UNIX")) {
        channel->resolved = unix_socket_find(pid, inode, facts);
    } else if (after(protocol, "TCP") || after(protocol, "UDP")) {
        channel->resolved = find_inet_socket(sampler, pid, inode, *protocol == 'U', facts);
    } else {
        *facts = (struct socket_facts){.role = SOCKET_PAIRED};
        snprintf(facts->name, sizeof(facts->name), "a %s socket", protocol);
        channel->resolved = *protocol;
    }
    channel->resolved_ns = channel->resolved ? sampler->now_ns : 0;
    channel->name = channel->resolved && *facts->name ? facts->name : NULL;
}

struct channel *channel_linked(const struct wall_sampler *sampler, const char *link)
{
    const struct channels *channels = sampler->channels;
    int64_t index = map_get(&channels->index, hash_bytes(link, strlen(link)), 0);
    assert(!known(index) || channels->each.items);
    return known(index) ? channels->each.items[index] : NULL;
}

static struct channel *add_channel(struct wall_sampler *sampler, const char *link, const char *path)
{
    struct channels *channels = sampler->channels;
    struct channel *channel = malloc(sizeof(*channel));
    char *copy = strdup(link);
    int64_t *index = map_at(&channels->index, hash_bytes(link, strlen(link)), 0);
    if (!channel || !copy || !index || !ARRAY_PUSH(&channels->each)) {
        free(channel);
        free(copy);
        return NULL;
    }

    *index = (int64_t)channels->each.count - 1;
    *channel =
        (struct channel){.link = copy, .found_ns = sampler->now_ns, .users = {NOBODY, NOBODY}};
    channel->far_ends[0].actor = channel->far_ends[1].actor = NOBODY;
    classify(channel, path);
    return channels->each.items[*index] = channel;
}

struct channel *channel_of(struct wall_sampler *sampler, const struct polled_thread *thread,
                           int descriptor)
{
    if (!sampler->channels && !(sampler->channels = calloc(1, sizeof(*sampler->channels))))
        return NULL;
    struct channels *channels = sampler->channels;
    if (channels->each.count >= CHANNEL_LIMIT && channels->used_ns != sampler->now_ns)
        forget_channels(channels);
    channels->used_ns = sampler->now_ns;

    /* By its tid, since the main thread may have ended. */
    char path[64];
    char link[PATH_MAX];
    snprintf(path, sizeof(path), "/proc/%ld/fd/%d", thread->tid, descriptor);
    ssize_t length = readlink(path, link, sizeof(link) - 1);
    if (length <= 0)
        return NULL;
    link[length] = '\0';

    struct channel *channel = channel_linked(sampler, link);
    channel = channel ? channel : add_channel(sampler, link, path);
    if (channel && !channel->resolved)
        resolve_socket(sampler, thread->pid, channel, path);
    return channel;
}

bool visit_descriptors(int64_t pid, descriptor_visitor *visit, void *context)
{
    DIR *folder = opendir(task_path(pid, 0, "fd").text);
    for (int64_t descriptor, count = 1; known(descriptor = task_next_number(folder)); count++) {
        char link[PATH_MAX];
        ssize_t length =
            readlinkat(dirfd(folder), format_integer(descriptor).text, link, sizeof(link) - 1);
        link[max64(length, 0)] = '\0';

        bool found = visit(context, pid, (int)descriptor, link);
        if (found || count == VISITED_DESCRIPTORS) {
            closedir(folder);
            return found;
        }
    }
    return false;
}
