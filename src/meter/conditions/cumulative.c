#include "meter/conditions/cumulative.h"

#include <unistd.h>

static int start(struct condition *condition, struct turn turn, struct error *error)
{
    struct cumulative *cumulative = (struct cumulative *)condition;
    return cumulative->read(cumulative, turn, &cumulative->starts[turn.cpu], error);
}

static struct meter_tally stop(struct condition *condition, struct turn turn)
{
    struct cumulative *cumulative = (struct cumulative *)condition;
    struct reading first = cumulative->starts[turn.cpu];
    struct reading last;
    struct error ignored;
    /* A total that falls has wrapped, or belongs to a new device. */
    if (cumulative->read(cumulative, turn, &last, &ignored) < 0 || last.total < first.total)
        return (struct meter_tally){0};
    return (struct meter_tally){last.total - first.total, last.at_ns - first.at_ns};
}

static bool is_carried(struct condition *condition, int cpu, int first_cpu)
{
    return !condition->shared || cpu == first_cpu;
}

static void destroy(struct condition *condition)
{
    if (((struct cumulative *)condition)->descriptor >= 0)
        close(((struct cumulative *)condition)->descriptor);
}

struct cumulative *cumulative_new(const struct machine *machine, cumulative_reader *read,
                                  bool shared, size_t source_bytes)
{
    static const struct condition_type type = {start, stop, NULL, is_carried, destroy};
    size_t size = sizeof(struct cumulative) + machine->cpu_count * sizeof(struct reading);
    struct cumulative *cumulative = calloc(1, size + source_bytes);
    if (cumulative)
        *cumulative =
            (struct cumulative){{&type, shared}, read, (char *)cumulative + size, .descriptor = -1};
    return cumulative;
}
