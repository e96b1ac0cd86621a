#include "model/records/meter.h"

#include "base/text.h"
#include "model/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const struct field meter_cpu_fields[] = {
    FIELD(meter_cpu, cpu, INTEGER),     FIELD(meter_cpu, enabled, BOOLEAN),
    FIELD(meter_cpu, yielded, BOOLEAN), FIELD(meter_cpu, ticks, INTEGER),
    FIELD(meter_cpu, online, BOOLEAN),  {""},
};

const struct field meter_entry_fields[] = {
    FIELD(meter_entry, meter, REFERENCE, FIELD_OWNER, LIST_meter),
    FIELD(meter_entry, name, TEXT, FIELD_REQUIRED),
    FIELD(meter_entry, mode, TEXT),
    FIELD(meter_entry, value, INTEGER),
    FIELD(meter_entry, elapsed_ns, INTEGER),
    FIELD(meter_entry, span_ns, INTEGER),
    FIELD(meter_entry, shared, BOOLEAN),
    FIELD(meter_entry, scale, REAL, FIELD_OPTIONAL),
    FIELD(meter_entry, unit, TEXT, FIELD_OPTIONAL),
    {""},
};

const struct field meter_step_fields[] = {
    FIELD(meter_step, entry, REFERENCE, FIELD_OWNER, LIST_meter_entries),
    FIELD(meter_step, start_ns, INSTANT),
    FIELD(meter_step, end_ns, INSTANT),
    FIELD(meter_step, value, INTEGER),
    FIELD(meter_step, elapsed_ns, INTEGER),
    {""},
};

static bool is_duration(const struct meter_entry *entry)
{
    return same_text(entry->mode, METER_DURATION);
}

static double level_of(const struct meter_entry *entry, int64_t value, int64_t elapsed_ns)
{
    if (!known(value) || elapsed_ns <= 0)
        return NAN;
    double per_ns = (double)value / (double)elapsed_ns;
    if (is_duration(entry))
        return per_ns;
    return per_ns * (double)NS_PER_S * (isnan(entry->scale) ? 1 : entry->scale);
}

struct meter_reading meter_read(const struct meter_entry *entry)
{
    struct meter_reading reading = {is_duration(entry),
                                    level_of(entry, entry->value, entry->elapsed_ns), NAN};
    if (entry->span_ns > 0 && known(entry->elapsed_ns))
        reading.coverage =
            (double)min64(entry->elapsed_ns, entry->span_ns) / (double)entry->span_ns;
    return reading;
}

double meter_step_level(const struct meter_entry *entry, const struct meter_step *step)
{
    return level_of(entry, step->value, step->elapsed_ns);
}

static int decimals_for_three_digits(double value)
{
    return value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
}

struct figure meter_format_level(const struct meter_entry *entry, double level)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    if (isnan(level))
        return format_decimal(level, 0);
    bool share = is_duration(entry);
    size_t prefix = 0;
    level *= share ? 100 : 1;
    for (; !share && level >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        level /= 1000;
    struct figure number = level > 0 && level < 0.005
                               ? (struct figure){"<0.01"}
                               : format_decimal(level, decimals_for_three_digits(level));
    const char *unit = !share && entry->unit ? entry->unit : "";
    struct figure figure;
    snprintf(figure.text, sizeof(figure.text), "%.14s%.1s%s%.12s%s", number.text, prefixes[prefix],
             *unit ? " " : "", unit, share ? "%" : "/s");
    return figure;
}

int meter_column_width(const struct meter_entry *entry)
{
    int level = (int)strlen(is_duration(entry) ? "<0.01%" : "<0.01/s");
    level += entry->unit ? 1 + text_width(entry->unit) : 0;
    return (int)strlen("  ") + (int)max64(text_width(entry->name), level);
}

static bool is_entry(const struct profile *profile, const struct meter_entry *entry, int64_t cpu,
                     const char *name)
{
    return (!known(cpu) || profile->meter.items[entry->meter].cpu == cpu) &&
           strcmp(entry->name, name) == 0;
}

const struct meter_entry *meter_find(const struct profile *profile, int64_t cpu, const char *name)
{
    FOR_EACH(entry, &profile->meter_entries) {
        if (is_entry(profile, entry, cpu, name))
            return entry;
    }
    return NULL;
}

static double summed_level(const struct profile *profile, int64_t cpu, const char *name)
{
    double sum = NAN;
    FOR_EACH(entry, &profile->meter_entries) {
        double level = is_entry(profile, entry, cpu, name) ? meter_read(entry).level : NAN;
        if (!isnan(level))
            sum = isnan(sum) ? level : sum + level;
    }
    return sum;
}

double meter_hit_ratio(const struct profile *profile, int64_t cpu)
{
    double references = summed_level(profile, cpu, "cache-references");
    double misses = summed_level(profile, cpu, "cache-misses");
    return references > 0 && misses <= references ? 1 - misses / references : NAN;
}

void meter_subtract(struct profile *later, const struct profile *earlier)
{
    for (size_t i = 0; i < later->meter_entries.count; i++) {
        struct meter_entry *entry = &later->meter_entries.items[i];
        int64_t cpu = later->meter.items[entry->meter].cpu;
        const struct meter_entry *before =
            i < earlier->meter_entries.count &&
                    is_entry(earlier, &earlier->meter_entries.items[i], cpu, entry->name)
                ? &earlier->meter_entries.items[i]
                : meter_find(earlier, cpu, entry->name);
        if (!before || before->span_ns > entry->span_ns || before->elapsed_ns > entry->elapsed_ns ||
            before->value > entry->value)
            continue;
        entry->span_ns = add_known(entry->span_ns, -known_or(before->span_ns, 0));
        entry->elapsed_ns = add_known(entry->elapsed_ns, -known_or(before->elapsed_ns, 0));
        entry->value =
            entry->elapsed_ns > 0 ? add_known(entry->value, -known_or(before->value, 0)) : UNKNOWN;
    }
}
