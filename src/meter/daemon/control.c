#include "meter/daemon/daemon.h"

#include "meter/wire.h"

#include <errno.h>
#include <string.h>

enum {
    STATUS_LIMIT = 16 /* In one line. Anyone may ask, and must not keep the daemon from its work. */
};

static bool is_change(const struct order *order)
{
    return order->kind == ORDER_ENABLE || order->kind == ORDER_DISABLE;
}

static int check_cpu(const struct rotation *rotation, const struct order *order, int64_t cpu,
                     struct error *error)
{
    if (cpu >= rotation->cpu_count || !rotation->cpus[cpu].exists) {
        struct cpus existing = {0};
        for (int other = 0; other < rotation->cpu_count; other++) {
            if (rotation->cpus[other].exists)
                cpus_add(&existing, other);
        }
        return FAIL(error, ENODEV, "CPU %lld does not exist; this machine has %s", (long long)cpu,
                    cpus_format(&existing).text);
    }
    if (order->kind == ORDER_ENABLE && !rotation->cpus[cpu].online)
        return FAIL(error, ENODEV, "CPU %lld is offline", (long long)cpu);
    return 0;
}

static int parse(const struct daemon *daemon, const char *words, const char *refusal,
                 struct orders *orders, struct error *error)
{
    int result = words_parse(words, &ENABLING_DEFAULTS, orders, error);
    FOR_EACH(order, orders) {
        if (result == 0 && is_change(order) && refusal)
            result = FAIL(error, EPERM, "you may look, but %s", refusal);
        if (!is_change(order) || order->first_cpu == EVERY_CPU)
            continue;
        for (int64_t cpu = order->first_cpu; result == 0 && cpu <= order->last_cpu; cpu++)
            result = check_cpu(&daemon->rotation, order, cpu, error);
    }
    return result;
}

int control_check(const struct daemon *daemon, const char *words, struct error *error)
{
    struct orders orders = {0};
    int result = parse(daemon, words, NULL, &orders, error);
    ARRAY_FREE(&orders);
    return result;
}

static bool is_idle(const struct rotation *rotation)
{
    for (int cpu = 0; cpu < rotation->cpu_count; cpu++) {
        if (rotation->cpus[cpu].enabled)
            return false;
    }
    return true;
}

static void change(struct daemon *daemon, const struct order *order, FILE *reply)
{
    struct rotation *rotation = &daemon->rotation;
    bool was_idle = is_idle(rotation);
    bool all = order->first_cpu == EVERY_CPU;
    struct cpus offline = {0};
    yielding_check(&daemon->yielding);
    for (int cpu = all ? 0 : (int)order->first_cpu;
         cpu <= (all ? rotation->cpu_count - 1 : order->last_cpu); cpu++) {
        if (order->kind == ORDER_DISABLE)
            rotation_disable(rotation, cpu);
        else if (rotation->cpus[cpu].online)
            rotation_enable(rotation, cpu, order->enabling);
        else if (rotation->cpus[cpu].exists)
            cpus_add(&offline, cpu);
    }

    rotation_assign_shared(rotation);
    if (cpus_count(&offline))
        fprintf(reply, "%cALL passed over offline %s %s\n", WIRE_REMARK,
                cpus_count(&offline) == 1 ? "CPU" : "CPUs", cpus_format(&offline).text);

    /* History's samples begin and end with the work, so that they claim no idle time. */
    if (was_idle != is_idle(rotation)) {
        recorder_take(daemon->recorder, rotation);
        daemon->history_due_tick = rotation_tick(rotation) + daemon->history_ticks;
    }
}

static void report_status(struct daemon *daemon, const char *refusal, FILE *reply)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;

    status_print(daemon, stream);
    if (refusal)
        fprintf(stream, "You may look, but %s.\n", refusal);
    fclose(stream);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
        fprintf(reply, "%c%s\n", WIRE_OUTPUT, line);
    free(text);
}

int control_obey(struct daemon *daemon, const char *words, const char *refusal, FILE *reply)
{
    struct orders orders = {0};
    struct error error;
    int result = parse(daemon, words, refusal, &orders, &error);
    if (result < 0)
        fprintf(reply, "%c%s\n", WIRE_FAILURE, error.message);
    bool changed = false;
    int statuses = 0;
    for (size_t i = 0; result == 0 && i < orders.count; i++) {
        const struct order *order = &orders.items[i];
        changed |= is_change(order);
        if (is_change(order))
            change(daemon, order, reply);
        else if (order->kind == ORDER_STATUS && statuses++ < STATUS_LIMIT)
            report_status(daemon, refusal, reply);
    }

    if (changed)
        daemon->unremembered = remember_cpus(&daemon->rotation, &error) < 0;
    if (changed && daemon->unremembered)
        fprintf(reply, "%c%s; until it can be, a restart forgets this change\n", WIRE_REMARK,
                error.message);
    ARRAY_FREE(&orders);
    return result;
}
