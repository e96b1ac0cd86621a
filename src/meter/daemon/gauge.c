#include "meter/daemon/gauge.h"

static int start(struct condition *condition, struct turn turn, struct error *error)
{
    struct gauge *gauge = (struct gauge *)condition;
    return gauge->read(gauge, turn, &gauge->starts[turn.cpu], error);
}

static struct meter_tally stop(struct condition *condition, struct turn turn)
{
    struct gauge *gauge = (struct gauge *)condition;
    struct gauge_point first = gauge->starts[turn.cpu];
    struct gauge_point last;
    struct error ignored;
    /* A total that falls has wrapped, or belongs to a new device. */
    if (gauge->read(gauge, turn, &last, &ignored) < 0 || last.total < first.total)
        return (struct meter_tally){0};
    return (struct meter_tally){last.total - first.total, last.at_ns - first.at_ns};
}

static bool is_carried(struct condition *condition, int cpu, int first_cpu)
{
    return !condition->shared || cpu == first_cpu;
}

struct gauge *gauge_new(const struct machine *machine, gauge_reader *read, bool shared,
                        size_t source_bytes)
{
    static const struct condition_type type = {start, stop, .is_carried = is_carried};
    size_t size = sizeof(struct gauge) + machine->cpu_count * sizeof(struct gauge_point);
    struct gauge *gauge = calloc(1, size + source_bytes);
    if (gauge)
        *gauge = (struct gauge){{&type, shared}, read, (char *)gauge + size};
    return gauge;
}
