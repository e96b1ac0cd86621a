#include "meter/daemon/gauge.h"

#include <unistd.h>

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

static void destroy(struct condition *condition)
{
    if (((struct gauge *)condition)->descriptor >= 0)
        close(((struct gauge *)condition)->descriptor);
}

struct gauge *gauge_new(const struct machine *machine, gauge_reader *read, bool shared,
                        size_t source_bytes)
{
    static const struct condition_type type = {start, stop, NULL, is_carried, destroy};
    size_t size = sizeof(struct gauge) + machine->cpu_count * sizeof(struct gauge_point);
    struct gauge *gauge = calloc(1, size + source_bytes);
    if (gauge)
        *gauge = (struct gauge){{&type, shared}, read, (char *)gauge + size, .descriptor = -1};
    return gauge;
}
