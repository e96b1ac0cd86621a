/*
 * The engine. Each running CPU (enabled and online) is always in one turn, during which it watches
 * one entry, two joined ones, or nothing if none is to be had. When a turn ends, for whatever
 * reason, what was watched gains its value and elapsed time, and every entry that the CPU carries
 * gains the turn's length as span. The engine does not know what an entry means.
 *
 * Waking is most of the daemon's cost. So short turns of entries that can be booked ahead are begun
 * together, each with its own time, and are ended as one.
 */
#pragma once

#include "meter/table.h"
#include "meter/words.h"
#include "model/profile.h"

/* Bit n stands for entry n. */
typedef uint64_t entry_set;

#define ENTRY_BIT(index) (UINT64_C(1) << (index))

enum {
    BOOKING_TICKS = 8 /* The most that booked turns last together. */
};

struct turn {
    int cpu;
    uint64_t round;  /* Alike for turns that begin or end together, which may share one reading. */
    int position;    /* If it is booked: how many turns come before it, */
    int64_t from_ns; /* and when it takes over from the last of those. */
};

struct condition;

struct condition_type {
    int (*start)(struct condition *condition, struct turn turn, struct error *error);
    /* Gives the value and the elapsed time since `start`, which is 0 if the reading failed. */
    struct meter_tally (*stop)(struct condition *condition, struct turn turn);
    /* Optional. Lets go of what it keeps between turns on that CPU. */
    void (*release)(struct condition *condition, int cpu);
    /* Optional. Whether `cpu` carries it, given the lowest running CPU. By default all do. */
    bool (*is_carried)(struct condition *condition, int cpu, int first_cpu);
    /* Optional. Frees what the condition points to. */
    void (*destroy)(struct condition *condition);
};

/* The first member of each kind's own struct. */
struct condition {
    const struct condition_type *type;
    bool shared;
    double scale; /* 0 for plain events. */
    const char *unit;
    bool bookable; /* It heeds a turn's `position` and `from_ns`. */
};

struct rotation_entry {
    const struct table_line *line;
    struct condition *condition;
};

struct rotation_cpu {
    bool exists;
    bool online;
    bool enabled;
    int ticks;
    entry_set carried;
    entry_set withheld;
    entry_set failing;
    entry_set watching;
    size_t next_entry;
    int64_t turn_started_ns;
    int64_t due_tick;
    int64_t retry_tick;
    struct meter_tally totals[TABLE_ENTRY_LIMIT];  /* Since the last CLEAR. */
    struct meter_tally unsaved[TABLE_ENTRY_LIMIT]; /* Since history last took them. */
};

struct rotation {
    int64_t (*clock)(void);
    int64_t epoch_ns; /* When tick 0 began. */
    int64_t sway_ns;  /* The most by which a tick begins late on purpose. */
    uint64_t round;
    struct rotation_entry entries[TABLE_ENTRY_LIMIT];
    size_t entry_count;
    struct rotation_cpu *cpus;
    int cpu_count;
    struct error failures[TABLE_ENTRY_LIMIT]; /* Why each entry last could not be started. */
};

/* False without memory. Every CPU is then off, offline and absent. */
bool rotation_init(struct rotation *rotation, int cpu_count, int64_t (*clock)(void));

/* Takes over `condition`, which came from malloc. */
void rotation_add(struct rotation *rotation, const struct table_line *line,
                  struct condition *condition);

void rotation_free(struct rotation *rotation);

int64_t rotation_tick(const struct rotation *rotation);
int64_t rotation_tick_ns(const struct rotation *rotation, int64_t tick);

/* Ends the turns that are due and begins the next. Gives the next due tick, or INT64_MAX. */
int64_t rotation_advance(struct rotation *rotation);

/* These three end the CPU's turn. Call rotation_assign_shared after a batch of them. */
void rotation_enable(struct rotation *rotation, int cpu, struct enabling enabling);
void rotation_disable(struct rotation *rotation, int cpu);
void rotation_set_online(struct rotation *rotation, int cpu, bool online);

/* Decides again which CPU carries what, and begins a turn on each running CPU that is in none. */
void rotation_assign_shared(struct rotation *rotation);

/* Lets go of these entries at once, and skips them until they are no longer named. */
void rotation_withhold(struct rotation *rotation, int cpu, entry_set entries);

static inline bool rotation_is_running(const struct rotation_cpu *cpu)
{
    return cpu->enabled && cpu->online;
}

/* Fills an empty profile with the totals, and a warning for each entry that is failing. */
void rotation_describe(const struct rotation *rotation, struct profile *profile);
