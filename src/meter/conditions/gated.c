/* Interrupt levels and functions, which BPF programs add up while a CPU's gate is open. */
#include "meter/conditions/conditions.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>

_Static_assert((int)GATE_SLOTS >= (int)TABLE_ENTRY_LIMIT, "each entry has a slot");
_Static_assert((int)GATE_TURNS >= (int)BOOKING_TICKS, "each booked turn has a position");

struct gated {
    struct condition condition;
    struct probes *probes;
    int slot;
    uint32_t levels;
    bool timed;
    struct {
        bool uses_probes;
        int position;
        int64_t started_ns;
        uint64_t taken; /* Of the slot's total. */
    } cpus[];
};

static uint64_t read_slot(const struct gated *gated, int cpu)
{
    struct gate_slot *slot = &gated->probes->gates[cpu].slots[gated->slot];
    return gated->timed ? LOAD(slot->ns) : LOAD(slot->count);
}

static int start(struct condition *condition, struct turn turn, struct error *error)
{
    struct gated *gated = (struct gated *)condition;
    struct probes *probes = gated->probes;
    int result = probes->type->attach(probes, gated->slot, error);
    if (result < 0)
        return result;

    if (!gated->cpus[turn.cpu].uses_probes) {
        probes->users++;
        gated->cpus[turn.cpu].uses_probes = true;
        gated->cpus[turn.cpu].taken = read_slot(gated, turn.cpu);
    }

    gated->cpus[turn.cpu].position = turn.position;
    gated->cpus[turn.cpu].started_ns = max64(clock_now_ns(), turn.from_ns);
    struct gate_turn *own = &probes->gates[turn.cpu].turns[turn.position];
    STORE(own[1].from_ns, INT64_MAX);
    RELEASE(own->watch, (uint64_t)gated->levels << GATE_LEVEL_SHIFT | gated->slot);
    RELEASE(own->from_ns, turn.position ? gated->cpus[turn.cpu].started_ns : 0);
    return 0;
}

static struct meter_tally stop(struct condition *condition, struct turn turn)
{
    struct gated *gated = (struct gated *)condition;
    struct gate_turn *own = &gated->probes->gates[turn.cpu].turns[gated->cpus[turn.cpu].position];
    STORE(own->watch, 0);
    int64_t ended_ns = min64(clock_now_ns(), (int64_t)own[1].from_ns);
    uint64_t total = read_slot(gated, turn.cpu);
    struct meter_tally gain = {(int64_t)(total - gated->cpus[turn.cpu].taken),
                               ended_ns - gated->cpus[turn.cpu].started_ns};
    gated->cpus[turn.cpu].taken = total;
    return gain;
}

static void release(struct condition *condition, int cpu)
{
    struct gated *gated = (struct gated *)condition;
    if (gated->cpus[cpu].uses_probes && --gated->probes->users == 0)
        gated->probes->type->detach(gated->probes);
    gated->cpus[cpu].uses_probes = false;
}

static int make_gated(const struct machine *machine, struct gated pattern,
                      struct condition **condition, struct error *error)
{
    static const struct condition_type type = {start, stop, release};
    struct gated *gated = calloc(1, sizeof(*gated) + machine->cpu_count * sizeof(*gated->cpus));
    if (!gated)
        return FAIL(error, ENOMEM, "out of memory");
    *gated = pattern;
    gated->condition.type = &type;
    *condition = &gated->condition;
    return 0;
}

static int make_levels(struct machine *machine, const struct table_line *line, int slot,
                       uint32_t levels, struct condition **condition, struct error *error)
{
    int result = machine->interrupts
                     ? 0
                     : probes_open_interrupts(&machine->interrupts, machine->cpu_count, error);
    if (result < 0)
        return result;
    return make_gated(
        machine,
        (struct gated){{.bookable = true}, machine->interrupts, slot, levels, line->is_duration},
        condition, error);
}

int make_interrupt(struct machine *machine, const struct table_line *line, int slot,
                   struct condition **condition, struct error *error)
{
    static const char *const names[] = {"device", "timer", "ipi", NULL};
    uint32_t chosen;
    int result = command_table_choose(line->detail, names, "interrupt level", &chosen, error);
    return result < 0 ? result
                      : make_levels(machine, line, slot, chosen << LEVEL_DEVICE, condition, error);
}

int make_softirq(struct machine *machine, const struct table_line *line, int slot,
                 struct condition **condition, struct error *error)
{
    static const char *const names[] = {"hi",      "timer",    "net_tx",  "net_rx",
                                        "block",   "irq_poll", "tasklet", "sched",
                                        "hrtimer", "rcu",      NULL};
    uint32_t chosen;
    int result = command_table_choose(line->detail, names, "softirq", &chosen, error);
    return result < 0 ? result : make_levels(machine, line, slot, chosen, condition, error);
}

/* Cuts off the last word, with the blanks and quotes before it. NULL if there is only one. */
static char *take_last_word(char *words)
{
    char *last = words + strlen(words);
    while (last > words && !strchr(" \t", last[-1]))
        last--;
    for (char *end = last; end > words && strchr(" \t\"'", end[-1]);)
        *--end = '\0';
    return last > words ? last : NULL;
}

/* "PATH NAME", read from the end, so that the path may hold blanks. */
static int add_function(struct machine *machine, const struct table_line *line, int slot,
                        char *words, struct error *error)
{
    const char *function = take_last_word(words);
    if (!function)
        return FAIL(error, EINVAL,
                    "a function needs its file and its name, as in 'function /usr/bin/bash "
                    "readline'");
    int result = machine->functions
                     ? 0
                     : probes_open_functions(&machine->functions, machine->cpu_count, error);
    return result < 0 ? result
                      : probes_add_function(machine->functions, slot, words + strspn(words, "\"'"),
                                            function, line->is_duration, error);
}

int make_function(struct machine *machine, const struct table_line *line, int slot,
                  struct condition **condition, struct error *error)
{
    char *words = strdup(line->detail);
    int result = words ? add_function(machine, line, slot, words, error)
                       : FAIL(error, ENOMEM, "out of memory");
    free(words);
    if (result < 0)
        return result;
    return make_gated(machine, (struct gated){{0}, machine->functions, slot, 1, line->is_duration},
                      condition, error);
}
