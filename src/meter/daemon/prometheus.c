/* The meter's totals in Prometheus's text format. */
#include "meter/daemon/daemon.h"

#include <math.h>
#include <string.h>

/* Each gives NaN where there is no such figure. */
static double events(const struct meter_entry *entry)
{
    if (!known(entry->value) || meter_read(entry).is_share)
        return NAN;
    return (double)entry->value * (isnan(entry->scale) ? 1 : entry->scale);
}

static double seconds(int64_t ns)
{
    return known(ns) ? (double)ns / (double)NS_PER_S : NAN;
}

static double held(const struct meter_entry *entry)
{
    return meter_read(entry).is_share ? seconds(entry->value) : NAN;
}

static double elapsed(const struct meter_entry *entry)
{
    return seconds(entry->elapsed_ns);
}

static double span(const struct meter_entry *entry)
{
    return seconds(entry->span_ns);
}

static const struct {
    const char *name;
    const char *help;
    double (*of)(const struct meter_entry *entry);
} counters[] = {
    {"events_total", "What an event entry counted while it was watched.", events},
    {"duration_seconds_total", "How long a duration entry held while it was watched.", held},
    {"elapsed_seconds_total", "How long an entry was watched. Divide by this.", elapsed},
    {"span_seconds_total", "How long an entry was in the rotation, watched or not.", span},
};

static const struct {
    const char *name;
    const char *help;
    size_t offset;
    int divisor;
} gauges[] = {
    {"enabled", "Whether the meter is on for a CPU.", offsetof(struct meter_cpu, enabled), 1},
    {"yielded", "Whether it has stepped aside there.", offsetof(struct meter_cpu, yielded), 1},
    {"interval_seconds", "The length of a turn.", offsetof(struct meter_cpu, ticks), TICKS_PER_S},
};

static void write_family(const char *name, const char *help, const char *type, FILE *stream)
{
    fprintf(stream, "# HELP sojourn_meter_%s %s\n# TYPE sojourn_meter_%s %s\n", name, help, name,
            type);
}

static void write_label(const char *name, const char *text, FILE *stream)
{
    fprintf(stream, ",%s=\"", name);
    for (; *text; text++) {
        if (strchr("\"\\\n", *text))
            fputc('\\', stream);
        fputc(*text == '\n' ? 'n' : *text, stream);
    }
    fputc('"', stream);
}

void prometheus_write(const struct profile *profile, FILE *stream)
{
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        write_family(gauges[i].name, gauges[i].help, "gauge", stream);
        FOR_EACH(cpu, &profile->meter)
            fprintf(stream, "sojourn_meter_%s{cpu=\"%d\"} %.9g\n", gauges[i].name, (int)cpu->cpu,
                    (double)FIELD_IN(cpu, &gauges[i], int64_t) / gauges[i].divisor);
    }

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        write_family(counters[i].name, counters[i].help, "counter", stream);
        FOR_EACH(entry, &profile->meter_entries) {
            double value = counters[i].of(entry);
            if (isnan(value))
                continue;
            fprintf(stream, "sojourn_meter_%s{cpu=\"%d\"", counters[i].name,
                    (int)profile->meter.items[entry->meter].cpu);
            write_label("entry", entry->name, stream);
            if (entry->unit)
                write_label("unit", entry->unit, stream);
            fprintf(stream, "} %.16g\n", value);
        }
    }
}
