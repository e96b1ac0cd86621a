#include "meter/rotation.h"

#include <assert.h>
#include <string.h>

enum {
    RETRY_TICKS = 10 * TICKS_PER_S,
    SWAY_TICKS = 10559, /* A prime, so that no lap keeps step with it. */
    SWAY_MS = 1000,     /* A whole number of jiffies, and of most programs' timers. */
};

bool rotation_init(struct rotation *rotation, int cpu_count, int64_t (*clock)(void))
{
    rotation->clock = clock;
    rotation->epoch_ns = clock();
    rotation->sway_ns = SWAY_MS * NS_PER_MS;
    rotation->cpus = calloc(cpu_count, sizeof(*rotation->cpus));
    rotation->cpu_count = rotation->cpus ? cpu_count : 0;
    for (int cpu = 0; cpu < rotation->cpu_count; cpu++) {
        rotation->cpus[cpu].ticks = ENABLING_DEFAULTS.ticks;
        rotation->cpus[cpu].turn_started_ns = UNKNOWN;
    }
    return rotation->cpus;
}

void rotation_add(struct rotation *rotation, const struct table_line *line,
                  struct condition *condition)
{
    rotation->entries[rotation->entry_count].line = line;
    rotation->entries[rotation->entry_count++].condition = condition;
}

/*
 * A lap of fifteen ticks is exactly 250 ms, so each entry would always meet the kernel's own tick,
 * the 10 ms steps of /proc/stat and a job that runs every second at the same phase: an error that
 * no length of time averages out. So the ticks slide slowly back and forth across whole periods.
 */
int64_t rotation_tick_ns(const struct rotation *rotation, int64_t tick)
{
    int64_t swing = SWAY_TICKS - llabs(tick % (2 * SWAY_TICKS) - SWAY_TICKS);
    return rotation->epoch_ns + tick / TICKS_PER_S * NS_PER_S +
           (tick % TICKS_PER_S * NS_PER_S + TICKS_PER_S - 1) / TICKS_PER_S +
           rotation->sway_ns * swing / SWAY_TICKS;
}

int64_t rotation_tick(const struct rotation *rotation)
{
    int64_t now_ns = rotation->clock();
    int64_t ns = now_ns - rotation->epoch_ns;
    int64_t tick = ns / NS_PER_S * TICKS_PER_S + ns % NS_PER_S * TICKS_PER_S / NS_PER_S;

    /* The sway changes slowly, so that of this tick is nearly that of the true one. */
    tick += 1 - (rotation_tick_ns(rotation, tick) - now_ns) * TICKS_PER_S / NS_PER_S;
    while (tick > 0 && rotation_tick_ns(rotation, tick) > now_ns)
        tick--;
    return tick;
}

static void end_turn(struct rotation *rotation, int number)
{
    struct rotation_cpu *cpu = &rotation->cpus[number];
    if (!known(cpu->turn_started_ns))
        return;
    assert((cpu->watching & ~cpu->carried) == 0);

    struct meter_tally gains[TABLE_ENTRY_LIMIT];
    for (size_t i = 0; i < rotation->entry_count; i++) {
        struct condition *condition = rotation->entries[i].condition;
        gains[i] = cpu->watching & ENTRY_BIT(i)
                       ? condition->type->stop(condition, (struct turn){number, rotation->round})
                       : (struct meter_tally){0};
    }

    int64_t span_ns = rotation->clock() - cpu->turn_started_ns;
    for (size_t i = 0; i < rotation->entry_count; i++) {
        if (!(cpu->carried & ENTRY_BIT(i)))
            continue;
        struct meter_tally gain = gains[i].elapsed_ns > 0 ? gains[i] : (struct meter_tally){0};
        gain.span_ns = span_ns;
        meter_tally_add(&cpu->totals[i], gain);
        meter_tally_add(&cpu->unsaved[i], gain);
    }
    cpu->watching = 0;
    cpu->turn_started_ns = UNKNOWN;
}

static bool try_entry(struct rotation *rotation, struct turn turn, size_t index, int64_t tick)
{
    struct rotation_cpu *cpu = &rotation->cpus[turn.cpu];
    struct rotation_entry *entry = &rotation->entries[index];
    entry_set bit = ENTRY_BIT(index);
    if (!(cpu->carried & ~cpu->withheld & bit) || (cpu->failing & bit && tick < cpu->retry_tick))
        return false;

    if (entry->condition->type->start(entry->condition, turn, &rotation->failures[index]) == 0) {
        cpu->watching |= bit;
        cpu->failing &= ~bit;
    } else {
        cpu->failing |= bit;
    }
    return cpu->watching & bit;
}

static void begin_turn(struct rotation *rotation, int number, int64_t tick)
{
    struct rotation_cpu *cpu = &rotation->cpus[number];
    assert(rotation_is_running(cpu) && !cpu->watching);
    cpu->turn_started_ns = rotation->clock();
    cpu->due_tick = tick + cpu->ticks;

    int booked = 0;
    for (size_t tried = 0; tried < rotation->entry_count; tried++) {
        size_t index = cpu->next_entry;
        const struct rotation_entry *entry = &rotation->entries[index];
        bool follows =
            booked && entry->condition->bookable && (booked + 1) * cpu->ticks <= BOOKING_TICKS;
        if (cpu->watching && !entry->line->joined && !follows)
            return;
        struct turn turn = {number, rotation->round, booked,
                            follows ? rotation_tick_ns(rotation, cpu->due_tick) : 0};
        if (try_entry(rotation, turn, index, tick) && entry->condition->bookable)
            cpu->due_tick = tick + ++booked * cpu->ticks;
        cpu->next_entry = (index + 1) % rotation->entry_count;
        /* Failing entries are tried again in the first whole lap after a pause. */
        if (cpu->next_entry == 0 && tick >= cpu->retry_tick)
            cpu->retry_tick = cpu->retry_tick ? 0 : tick + RETRY_TICKS;
    }
}

int64_t rotation_advance(struct rotation *rotation)
{
    int64_t tick = rotation_tick(rotation);
    int64_t next = INT64_MAX;
    rotation->round++;
    for (int number = 0; number < rotation->cpu_count; number++) {
        struct rotation_cpu *cpu = &rotation->cpus[number];
        if (!rotation_is_running(cpu))
            continue;
        if (tick >= cpu->due_tick) {
            end_turn(rotation, number);
            begin_turn(rotation, number, tick);
        }
        next = min64(next, cpu->due_tick);
    }
    return next;
}

static void release(struct rotation *rotation, int cpu, entry_set entries)
{
    for (size_t i = 0; i < rotation->entry_count; i++) {
        struct condition *condition = rotation->entries[i].condition;
        if (entries & ENTRY_BIT(i) && condition->type->release)
            condition->type->release(condition, cpu);
    }
}

static void interrupt_turn(struct rotation *rotation, int cpu)
{
    rotation->round++;
    end_turn(rotation, cpu);
}

void rotation_enable(struct rotation *rotation, int number, struct enabling enabling)
{
    struct rotation_cpu *cpu = &rotation->cpus[number];
    interrupt_turn(rotation, number);
    cpu->enabled = true;
    cpu->ticks = enabling.ticks;
    cpu->failing = 0;
    if (enabling.clear) {
        memset(cpu->totals, 0, rotation->entry_count * sizeof(*cpu->totals));
        cpu->next_entry = 0;
    }
}

void rotation_disable(struct rotation *rotation, int cpu)
{
    interrupt_turn(rotation, cpu);
    rotation->cpus[cpu].enabled = false;
}

void rotation_set_online(struct rotation *rotation, int cpu, bool online)
{
    interrupt_turn(rotation, cpu);
    rotation->cpus[cpu].online = online;
    rotation->cpus[cpu].failing = 0;
}

static entry_set carried_by(const struct rotation *rotation, int cpu, int first_cpu)
{
    entry_set carried = 0;
    for (size_t i = 0; rotation_is_running(&rotation->cpus[cpu]) && i < rotation->entry_count;
         i++) {
        struct condition *condition = rotation->entries[i].condition;
        if (!condition->type->is_carried || condition->type->is_carried(condition, cpu, first_cpu))
            carried |= ENTRY_BIT(i);
    }
    return carried;
}

void rotation_assign_shared(struct rotation *rotation)
{
    int first_cpu = 0;
    while (first_cpu < rotation->cpu_count && !rotation_is_running(&rotation->cpus[first_cpu]))
        first_cpu++;
    rotation->round++;

    /* Everything is let go before anything is taken up, so nothing is ever on two CPUs. */
    for (int number = 0; number < rotation->cpu_count; number++) {
        struct rotation_cpu *cpu = &rotation->cpus[number];
        entry_set carried = carried_by(rotation, number, first_cpu);
        if (carried == cpu->carried)
            continue;
        end_turn(rotation, number);
        release(rotation, number, cpu->carried & ~carried);
        cpu->carried = carried;
    }

    int64_t tick = rotation_tick(rotation);
    for (int number = 0; number < rotation->cpu_count; number++) {
        const struct rotation_cpu *cpu = &rotation->cpus[number];
        if (rotation_is_running(cpu) && !known(cpu->turn_started_ns))
            begin_turn(rotation, number, tick);
    }
}

void rotation_withhold(struct rotation *rotation, int number, entry_set entries)
{
    struct rotation_cpu *cpu = &rotation->cpus[number];
    if (entries == cpu->withheld)
        return;
    bool idle = rotation_is_running(cpu) && !cpu->watching;
    bool restart = idle || (entries & cpu->watching);
    if (restart)
        interrupt_turn(rotation, number);
    release(rotation, number, entries & ~cpu->withheld & cpu->carried);
    cpu->withheld = entries;
    if (restart)
        begin_turn(rotation, number, rotation_tick(rotation));
}

void rotation_free(struct rotation *rotation)
{
    for (int cpu = 0; cpu < rotation->cpu_count; cpu++)
        rotation_disable(rotation, cpu);
    if (rotation->cpus)
        rotation_assign_shared(rotation);
    for (size_t i = 0; i < rotation->entry_count; i++) {
        struct condition *condition = rotation->entries[i].condition;
        if (condition->type->destroy)
            condition->type->destroy(condition);
        free(condition);
    }
    free(rotation->cpus);
}

static void describe_entry(const struct rotation_entry *source, struct meter_tally tally,
                           struct profile *profile)
{
    struct meter_entry *entry = PROFILE_ADD(profile, meter_entries);
    if (!entry)
        return;
    entry->meter = (int64_t)profile->meter.count - 1;
    entry->name = profile_text(profile, source->line->name);
    entry->mode = profile_text(profile, source->line->is_duration ? METER_DURATION : METER_EVENT);
    entry->shared = source->condition->shared;
    entry->unit = profile_text(profile, source->condition->unit);
    if (source->condition->scale != 0)
        entry->scale = source->condition->scale;
    meter_entry_set(entry, tally);
}

void rotation_describe(const struct rotation *rotation, struct profile *profile)
{
    entry_set failing = 0;
    for (int number = 0; number < rotation->cpu_count; number++) {
        const struct rotation_cpu *cpu = &rotation->cpus[number];
        struct meter_cpu *record = cpu->exists ? PROFILE_ADD(profile, meter) : NULL;
        if (!record)
            continue;
        *record = (struct meter_cpu){number, cpu->enabled, (cpu->withheld & cpu->carried) != 0,
                                     cpu->ticks, cpu->online};
        failing |= cpu->failing & cpu->carried;
        for (size_t i = 0; i < rotation->entry_count; i++) {
            if (cpu->carried & ENTRY_BIT(i) || cpu->totals[i].span_ns)
                describe_entry(&rotation->entries[i], cpu->totals[i], profile);
        }
    }

    for (size_t i = 0; i < rotation->entry_count; i++) {
        if (failing & ENTRY_BIT(i))
            profile_warn(profile, "%s is being skipped: %s", rotation->entries[i].line->name,
                         rotation->failures[i].message);
    }
}
