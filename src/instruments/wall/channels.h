/*
 * What a process's descriptors lead to: files, pipes, sockets and terminals, and who is at their
 * other end. Finding that out can take a millisecond, so it is cached, and rationed by its cost.
 */
#pragma once

#include "instruments/wall/sampler.h"
#include "linux/sockets.h"

struct channel {
    enum cause cause; /* CAUSE_NONE for one that only wakes a loop, such as an eventfd. */
    char *link;       /* As /proc shows it. */
    const char *name; /* NULL if it is named after its other end. */
    bool is_socket;
    bool resolved; /* A socket is not until a table of sockets has had it. */
    struct socket_facts socket;
    int64_t found_ns;
    int64_t resolved_ns;
    uint32_t users[2]; /* The last actors that waited to read and to write, or NOBODY. */

    /* For a reader and a writer. */
    struct far_end {
        uint32_t actor;
        enum link link;
        bool inferred;
        uint32_t command; /* A text, for a process outside the run. */
        int64_t until_ns;
    } far_ends[2];
};

enum {
    REST_PER_WORK = 400
};

/* Work that may take only that share of a CPU. A zeroed one has a little in hand. */
struct ration {
    int64_t next_ns;
};

struct channels {
    ARRAY(struct channel *) each;
    struct map index;
    int64_t used_ns;
    struct socket_table tables[2]; /* TCP and UDP. */
    struct ration table_ration;
    struct ration search_ration;
};

void channels_free(struct channels *channels);

/* NULL if the descriptor is closed. It stays valid until the next poll. */
struct channel *channel_of(struct wall_sampler *sampler, const struct polled_thread *thread,
                           int descriptor);
struct channel *channel_linked(const struct wall_sampler *sampler, const char *link);

bool ration_allows(const struct wall_sampler *sampler, const struct ration *ration);
void ration_charge(struct ration *ration, int64_t began_cpu_ns);

/* Calls `visit` for each of a process's descriptors until it returns true. */
typedef bool descriptor_visitor(void *context, int64_t pid, int descriptor, const char *link);
bool visit_descriptors(int64_t pid, descriptor_visitor *visit, void *context);

/* far_ends.c */
const struct far_end *channel_far_end(struct wall_sampler *sampler,
                                      const struct polled_thread *thread, struct channel *channel,
                                      bool writing);
void describe_file_lock(struct wall_sampler *sampler, const struct polled_thread *thread,
                        int descriptor, struct wait *wait);

/* watched.c */
enum watch_call {
    WATCH_POLL,
    WATCH_SELECT,
    WATCH_EPOLL
};
void describe_descriptor(struct wall_sampler *sampler, struct polled_thread *thread, int descriptor,
                         bool writing, struct wait *wait);
void describe_watched(struct wall_sampler *sampler, struct polled_thread *thread,
                      const struct blocked_call *call, enum watch_call kind, struct wait *wait);

/* Finds out whether a server's child is there for one client, as its other waits are then work. */
void note_client(struct wall_sampler *sampler, struct polled_thread *thread);
