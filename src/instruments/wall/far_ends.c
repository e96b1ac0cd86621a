/* Who is at the other end of a pipe or a socket, and who holds a file's lock. */
#include "instruments/wall/channels.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FAR_END_LASTS_NS (2 * NS_PER_S)

enum {
    HAS_READING_END = 1,
    HAS_WRITING_END = 2,
    HAS_LOCK = 4,
    COMPARED_THREADS = 64,
    SEARCHED_SIBLINGS = 16,
};

struct search {
    const char *link;
    bool for_lock;
    unsigned found;
};

static bool check_descriptor(void *context, int64_t pid, int descriptor, const char *link)
{
    struct search *search = context;
    if (strcmp(link, search->link) != 0)
        return false;

    char path[64];
    char facts[1024];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%ld/%s/%d", pid, search->for_lock ? "fdinfo" : "fd",
             descriptor);
    if (search->for_lock && file_read(path, facts, sizeof(facts)) > 0 && strstr(facts, "\nlock:"))
        search->found |= HAS_LOCK;
    /* The link's own mode says how it was opened. */
    if (!search->for_lock && lstat(path, &status) == 0)
        search->found |= (status.st_mode & S_IRUSR ? HAS_READING_END : 0) |
                         (status.st_mode & S_IWUSR ? HAS_WRITING_END : 0);
    return false;
}

static unsigned search_process(int64_t pid, const char *link, bool for_lock)
{
    struct search search = {link, for_lock};
    visit_descriptors(pid, check_descriptor, &search);
    return search.found;
}

/*
 * Children inherit descriptors, so several may have one. The oldest is taken, since its waits lead
 * on to its children. A shell that has both ends of a pipe is only about to hand them on.
 */
static const struct polled_thread *find_owner(const struct wall_sampler *sampler,
                                              const struct polled_thread *waiter, const char *link,
                                              unsigned wanted)
{
    const struct polled_thread *second_best = NULL;
    FOR_EACH(each, &sampler->live) {
        const struct polled_thread *main = *each;
        unsigned found =
            main->main == main ? search_process(main->pid, link, wanted == HAS_LOCK) : 0;
        if (!(found & wanted))
            continue;
        if (found == wanted && main != waiter->main)
            return main;
        second_best = second_best == waiter->main ? second_best : main;
    }
    return second_best;
}

/* In `a | sojourn run -- b`, the other end is with a child of the same shell. */
static uint32_t name_outsider(struct wall_sampler *sampler, const char *link, unsigned wanted)
{
    const struct target *target = &sampler->session->target;
    struct task_status status;
    if (!task_status(target->attached ? target->pid : getpid(), &status))
        return 0;

    struct doing name = {0};
    FILE *list = fopen(task_path(status.parent_pid, status.parent_pid, "children").text, "re");
    for (int64_t pid, i = 0; known(pid = task_next_child(list)); i++) {
        if (name.object || i >= SEARCHED_SIBLINGS)
            continue;

        char words[256];
        bool has_it = pid != getpid() && search_process(pid, link, false) == wanted;
        ssize_t size = has_it ? task_command(pid, words, sizeof(words)) : 0;
        char *command = size > 0 ? text_join_command(words, size) : NULL;
        if (command)
            tallies_name(&sampler->tallies, &name, command);
        free(command);
    }
    return (uint32_t)name.object;
}

/* The slow end of a pipe is never seen waiting on it. It has moved the most bytes, though. */
static const struct polled_thread *busiest_thread(const struct wall_sampler *sampler,
                                                  const struct polled_thread *main,
                                                  const struct polled_thread *waiter, bool writes)
{
    const struct polled_thread *busiest = NULL;
    int64_t most = 0;
    FOR_EACH(each, &sampler->live) {
        char text[256] = "";
        if ((*each)->main != main || *each == waiter || main->live_threads > COMPARED_THREADS)
            continue;
        thread_read(*each, -1, "io", text, sizeof(text));
        const char *cursor = strstr(text, writes ? "wchar:" : "rchar:");
        cursor = cursor ? cursor + strlen("wchar:") : "";
        int64_t bytes = number_scan(&cursor);
        busiest = bytes > most ? *each : busiest;
        most = max64(most, bytes);
    }
    return busiest;
}

static void search_far_end(struct wall_sampler *sampler, const struct polled_thread *thread,
                           const struct channel *channel, const char *link, bool writing,
                           struct far_end *end)
{
    unsigned wanted = writing ? HAS_READING_END : HAS_WRITING_END;
    wanted = channel->is_socket ? HAS_READING_END | HAS_WRITING_END : wanted;
    const struct polled_thread *main = find_owner(sampler, thread, link, wanted);
    if (!main) {
        end->actor = NOBODY;
        if (!channel->name && !end->command)
            end->command = name_outsider(sampler, link, wanted);
        return;
    }

    const struct polled_thread *user = main->live_threads == 1 ? main : NULL;
    if (!user && !channel->is_socket)
        user = busiest_thread(sampler, main, thread, !writing);
    *end = (struct far_end){(user ? user : main)->actor, user ? LINK_END : LINK_PROCESS,
                            main->live_threads > 1};
}

static bool is_live(const struct wall_sampler *sampler, uint32_t actor)
{
    return actor != NOBODY && sampler->threads.items[actor]->live;
}

const struct far_end *channel_far_end(struct wall_sampler *sampler,
                                      const struct polled_thread *thread, struct channel *channel,
                                      bool writing)
{
    struct far_end *end = &channel->far_ends[writing];
    char peer_link[32];
    snprintf(peer_link, sizeof(peer_link), "socket:[%lu]", channel->socket.peer_inode);
    const char *link = channel->is_socket ? peer_link : channel->link;
    if (channel->is_socket ? !channel->socket.peer_inode : channel->cause != CAUSE_PIPE)
        return end;

    /* Best is a thread that has been seen waiting there. */
    const struct channel *far = channel_linked(sampler, link);
    for (int i = 0; far && i < (channel->is_socket ? 2 : 1); i++) {
        uint32_t user = far->users[channel->is_socket ? i : !writing];
        if (is_live(sampler, user) && user != thread->actor) {
            *end = (struct far_end){user, LINK_END};
            return end;
        }
    }

    struct ration *ration = &sampler->channels->search_ration;
    bool stale =
        sampler->now_ns >= end->until_ns || (end->actor != NOBODY && !is_live(sampler, end->actor));
    if (stale && ration_allows(sampler, ration)) {
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        search_far_end(sampler, thread, channel, link, writing, end);
        /* While a pipeline starts, its ends are still changing hands. */
        end->until_ns =
            sampler->now_ns + min64(sampler->now_ns - channel->found_ns, FAR_END_LASTS_NS);
        ration_charge(ration, began_ns);
    }
    return end;
}

void describe_file_lock(struct wall_sampler *sampler, const struct polled_thread *thread,
                        int descriptor, struct wait *wait)
{
    struct channel *channel = channel_of(sampler, thread, descriptor);
    wait->doing.cause = CAUSE_FILE_LOCK;
    if (!channel)
        return;
    tallies_name(&sampler->tallies, &wait->doing, channel->link);

    struct ration *ration = &sampler->channels->search_ration;
    if (!ration_allows(sampler, ration))
        return;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    const struct polled_thread *holder = find_owner(sampler, thread, channel->link, HAS_LOCK);
    ration_charge(ration, began_ns);
    bool alone = holder && holder->live_threads == 1;
    lead_to(wait, holder, alone ? LINK_HOLDER : LINK_PROCESS, !alone);
}
