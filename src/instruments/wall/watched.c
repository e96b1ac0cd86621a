/* Waits on descriptors: one in a read or a write, or several in poll, select or epoll. */
#include "instruments/wall/channels.h"

#include "base/file.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>

/* A connection that cannot say whether it awaits a reply is taken to while it is this young. */
#define YOUNG_CONNECTION_NS (5 * NS_PER_S)
#define DESCRIPTOR_COST_NS (4 * NS_PER_US)

enum {
    WATCHED_LIMIT = 128, /* Further ones are taken to be like these. */
    ASKED_CONNECTIONS = 8,
    NAMED_LIMIT = 3,
};

struct watched {
    int descriptor;
    bool writing;
    struct channel *channel;
};

struct watch_list {
    size_t count;
    bool has_timeout;
    struct watched items[WATCHED_LIMIT];
};

static void watch(struct watch_list *list, int descriptor, bool writing)
{
    if (descriptor >= 0 && list->count < WATCHED_LIMIT)
        list->items[list->count++] = (struct watched){descriptor, writing};
}

static void list_polled(struct watch_list *list, int64_t pid, const uint64_t *arguments)
{
    struct pollfd polled[WATCHED_LIMIT];
    size_t size = (size_t)min64((uint32_t)arguments[1], WATCHED_LIMIT) * sizeof(*polled);
    size_t count = size ? process_read(pid, arguments[0], polled, size) / sizeof(*polled) : 0;
    for (size_t i = 0; i < count; i++)
        watch(list, polled[i].fd, polled[i].events & POLLOUT);
}

static void list_selected(struct watch_list *list, int64_t pid, const uint64_t *arguments)
{
    int limit = (int)min64((uint32_t)arguments[0], FD_SETSIZE);
    for (int writing = 0; writing < 2; writing++) {
        fd_set set;
        FD_ZERO(&set);
        if (arguments[1 + writing])
            process_read(pid, arguments[1 + writing], &set, (size_t)(limit + 7) / 8);
        for (int descriptor = 0; descriptor < limit; descriptor++) {
            if (FD_ISSET(descriptor, &set))
                watch(list, descriptor, writing);
        }
    }
}

static void list_epolled(struct watch_list *list, int64_t tid, int epoll)
{
    char path[64];
    char text[WATCHED_LIMIT * 96];
    snprintf(path, sizeof(path), "/proc/%ld/fdinfo/%d", tid, epoll);
    if (file_read(path, text, sizeof(text)) <= 0)
        return;

    for (char *cursor = text; (cursor = strstr(cursor, "\ntfd:"));) {
        int descriptor = (int)strtol(cursor + strlen("\ntfd:"), &cursor, 10);
        if (!(cursor = strstr(cursor, "events:")))
            break;
        /* With edge triggering, a loop asks for both directions and means whichever comes. */
        unsigned long events = strtoul(cursor + strlen("events:"), &cursor, 16);
        watch(list, descriptor, events & EPOLLOUT && !(events & EPOLLET && events & EPOLLIN));
    }
}

static bool takes_requests(const struct watched *watched)
{
    const struct channel *channel = watched->channel;
    return channel->is_socket && channel->resolved && !watched->writing &&
           (channel->socket.role == SOCKET_LISTENING || channel->socket.role == SOCKET_ACCEPTED);
}

/* Whether a server is in the middle of an exchange on it, and does not merely keep it open. */
static bool is_under_way(const struct wall_sampler *sampler, const struct watched *watched,
                         int *questions)
{
    const struct channel *channel = watched->channel;
    if (!channel->is_socket || !channel->resolved || channel->socket.role == SOCKET_PAIRED)
        return false;
    if (watched->writing || channel->socket.role != SOCKET_OUTBOUND)
        return watched->writing;
    if (++*questions > ASKED_CONNECTIONS)
        return false;
    bool is_young = channel->found_ns > session_epoch_ns(sampler->session) + NS_PER_S / 10 &&
                    sampler->now_ns - channel->found_ns < YOUNG_CONNECTION_NS;
    return known_or(socket_awaits_reply(&channel->socket), is_young);
}

/* Names the wait after one channel, and leads it to that one's other end. */
static void follow_channel(struct wall_sampler *sampler, const struct polled_thread *thread,
                           const struct watched *watched, struct wait *wait)
{
    struct channel *channel = watched->channel;
    const struct far_end *end = channel_far_end(sampler, thread, channel, watched->writing);
    const struct polled_thread *peer =
        end->actor == NOBODY ? NULL : sampler->threads.items[end->actor];
    bool is_own = peer && peer->main == thread->main;
    if (peer != thread || end->link == LINK_PROCESS)
        lead_to(wait, peer, end->link, end->inferred);

    if (channel->name) {
        tallies_name(&sampler->tallies, &wait->doing, channel->name);
    } else if (peer) {
        name_after(wait, is_own ? peer : peer->main);
    } else if (end->command) {
        wait->doing.object_kind = OBJECT_TEXT;
        wait->doing.object = end->command;
    }
    if (channel->cause == CAUSE_NONE)
        wait->hindsight = HINDSIGHT_TIMING;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* In a fixed order, and without a count, so that a set that changes a little keeps its name. */
static void name_all(struct wall_sampler *sampler, const struct watch_list *list, struct wait *wait)
{
    const char *names[WATCHED_LIMIT];
    for (size_t i = 0; i < list->count; i++) {
        const struct channel *channel = list->items[i].channel;
        names[i] = channel->name ? channel->name : (channel->is_socket ? "a socket" : "a pipe");
    }
    qsort(names, list->count, sizeof(*names), compare_names);

    char text[NAMED_LIMIT * 128] = "";
    size_t named = 0;
    for (size_t i = 0; i < list->count && named <= NAMED_LIMIT; i++) {
        if (i > 0 && strcmp(names[i], names[i - 1]) == 0)
            continue;
        size_t length = strlen(text);
        snprintf(text + length, sizeof(text) - length, "%s%.110s", named ? ", " : "",
                 named < NAMED_LIMIT ? names[i] : "...");
        named++;
    }
    tallies_name(&sampler->tallies, &wait->doing, text);
}

/* Of several channels, the one that the wait is about; NULL if they are on a par. */
static const struct watched *find_principal(struct wall_sampler *sampler,
                                            const struct polled_thread *thread,
                                            const struct watch_list *list, bool *awaits_request)
{
    const struct watched *last = list->items + list->count;
    *awaits_request = false;
    for (const struct watched *watched = list->items; watched < last; watched++)
        *awaits_request |= takes_requests(watched);
    if (list->count == 1)
        return list->items;

    int questions = 0;
    for (const struct watched *watched = list->items; watched < last; watched++) {
        if (is_under_way(sampler, watched, &questions)) {
            *awaits_request = false;
            return watched;
        }
    }

    /* A pipe to itself or to its parent only wakes a loop, or tells it to end. */
    for (size_t i = 0; !*awaits_request && i < list->count && i < ASKED_CONNECTIONS; i++) {
        const struct watched *watched = &list->items[i];
        uint32_t actor =
            channel_far_end(sampler, thread, watched->channel, watched->writing)->actor;
        const struct polled_thread *far =
            actor == NOBODY ? NULL : sampler->threads.items[actor]->main;
        if (far && far != thread->main && far != thread->main->parent)
            return watched;
    }
    return NULL;
}

/*
 * An event loop that has nothing outside to wait for, as libuv's, waits for its timers and for the
 * threads of its own process, which wake it through an eventfd.
 */
static void describe_inward_loop(struct wall_sampler *sampler, const struct polled_thread *thread,
                                 const struct watch_list *list, struct wait *wait)
{
    bool has_eventfd = false;
    for (const struct watched *each = list->items; each < list->items + list->count; each++) {
        if (strcmp(each->channel->link, "anon_inode:[eventfd]") == 0) {
            has_eventfd = true;
            continue;
        }
        uint32_t far = each->channel->cause == CAUSE_PIPE && list->count <= ASKED_CONNECTIONS
                           ? channel_far_end(sampler, thread, each->channel, each->writing)->actor
                           : NOBODY;
        if (far == NOBODY || sampler->threads.items[far]->main != thread->main)
            return;
    }
    if (!has_eventfd)
        return;

    lead_to(wait, thread->main, LINK_PROCESS, true);
    /* Elsewhere it stays a wait for work, whatever timers there are. */
    if (list->has_timeout && thread == thread->main &&
        !(thread->parent && thread->parent->serves)) {
        wait->doing.cause = CAUSE_TIMER;
        name_after(wait, NULL);
    }
}

/* False if a socket is not known yet. */
static bool describe_list(struct wall_sampler *sampler, struct polled_thread *thread,
                          struct watch_list *list, struct wait *wait)
{
    size_t kept = 0;
    bool resolved = true;
    enum cause cause = CAUSE_COUNT;
    for (size_t i = 0; i < list->count; i++) {
        struct watched watched = list->items[i];
        if (!(watched.channel = channel_of(sampler, thread, watched.descriptor)))
            continue;
        watched.channel->users[watched.writing] = thread->actor;
        resolved &= watched.channel->resolved;
        cause = !kept || cause == watched.channel->cause ? watched.channel->cause : CAUSE_POLL;
        list->items[kept++] = watched;
    }
    list->count = kept;
    if (!kept)
        return true;

    bool awaits_request;
    const struct watched *principal = find_principal(sampler, thread, list, &awaits_request);
    wait->doing.cause = cause;
    wait->doing.flags = awaits_request ? DOING_AWAITS_REQUEST : 0;
    thread->main->serves |= awaits_request;
    /* A job server, a pipe to itself or a child's output may all stand for the child's end. */
    wait->hindsight = cause == CAUSE_DISK || cause == CAUSE_NETWORK || awaits_request
                          ? HINDSIGHT_NONE
                          : HINDSIGHT_CHILD;
    if (principal)
        follow_channel(sampler, thread, principal, wait);
    else
        name_all(sampler, list, wait);
    if (!principal)
        describe_inward_loop(sampler, thread, list, wait);
    return resolved;
}

/* Takes an earlier description if it is of this stack, but keeps the region. */
static bool recall(const struct wait *earlier, struct wait *wait)
{
    uint32_t region = wait->doing.region;
    if (!wait->doing.stack || earlier->doing.stack != wait->doing.stack)
        return false;
    *wait = *earlier;
    wait->doing.region = region;
    return true;
}

/*
 * Connections can come and go faster than they are looked up. The last that was stands for the
 * rest. A server's idle moments, in which it watches fewer, do not take its place.
 */
static void describe_or_recall(struct wall_sampler *sampler, struct polled_thread *thread,
                               struct watch_list *list, struct wait *wait)
{
    bool resolved = describe_list(sampler, thread, list, wait);
    bool fewer = list->count < thread->with_new_socket;
    if (!resolved && !recall(fewer ? &thread->on_descriptors : &thread->on_new_socket, wait))
        return;

    thread->on_descriptors = *wait;
    if (!resolved || (fewer && wait->doing.flags & DOING_AWAITS_REQUEST))
        return;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].channel->resolved_ns == sampler->now_ns) {
            thread->on_new_socket = *wait;
            thread->with_new_socket = list->count;
        }
    }
}

void describe_descriptor(struct wall_sampler *sampler, struct polled_thread *thread, int descriptor,
                         bool writing, struct wait *wait)
{
    struct watch_list list;
    list.count = 0;
    list.has_timeout = false;
    watch(&list, descriptor, writing);
    describe_or_recall(sampler, thread, &list, wait);
}

void describe_watched(struct wall_sampler *sampler, struct polled_thread *thread,
                      const struct blocked_call *call, enum watch_call kind, struct wait *wait)
{
    if (sampler->now_ns < thread->on_descriptors_until_ns && recall(&thread->on_descriptors, wait))
        return;

    struct watch_list list;
    list.count = 0;
    list.has_timeout = kind == WATCH_SELECT ? call->arguments[4] != 0
                       : kind == WATCH_POLL ? call->arguments[2] && (int)call->arguments[2] != -1
                                            : (int)call->arguments[3] != -1;
    if (kind == WATCH_POLL)
        list_polled(&list, thread->tid, call->arguments);
    else if (kind == WATCH_SELECT)
        list_selected(&list, thread->tid, call->arguments);
    else
        list_epolled(&list, thread->tid, (int)call->arguments[0]);

    /* With nothing to watch it is a way to sleep, or to wait for a signal. */
    if (!list.count) {
        wait->doing.cause = list.has_timeout ? CAUSE_TIMER : CAUSE_SIGNAL;
        return;
    }
    describe_or_recall(sampler, thread, &list, wait);
    wait->doing.cause = wait->doing.cause == CAUSE_NONE ? CAUSE_POLL : wait->doing.cause;
    thread->on_descriptors.doing.cause = wait->doing.cause;
    thread->on_descriptors_until_ns =
        sampler->now_ns + (int64_t)(list.count - 1) * DESCRIPTOR_COST_NS * REST_PER_WORK;
}

struct client_search {
    struct wall_sampler *sampler;
    const struct polled_thread *thread;
    bool has_client;
};

/* Stops at a listening socket, since such a process has many clients. */
static bool check_socket(void *context, int64_t pid, int descriptor, const char *link)
{
    (void)pid;
    struct client_search *search = context;
    const struct channel *channel = strncmp(link, "socket:", strlen("socket:")) == 0
                                        ? channel_of(search->sampler, search->thread, descriptor)
                                        : NULL;
    if (!channel || !channel->resolved)
        return false;
    search->has_client |= channel->socket.role == SOCKET_ACCEPTED;
    return channel->socket.role == SOCKET_LISTENING && channel->socket.protocol != IPPROTO_UDP;
}

void note_client(struct wall_sampler *sampler, struct polled_thread *thread)
{
    if (thread->searched_for_client || !thread->parent || !thread->parent->serves ||
        thread->live_threads > 1)
        return;
    thread->searched_for_client = true;
    struct client_search search = {sampler, thread};
    bool listens = visit_descriptors(thread->pid, check_socket, &search);
    sampler->tallies.actors.items[thread->actor]->has_client = search.has_client && !listens;
}
