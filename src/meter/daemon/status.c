#include "meter/daemon/daemon.h"

#include "base/meter_paths.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

static const char *state_of(const struct rotation_cpu *cpu)
{
    if (!cpu->online)
        return cpu->enabled ? "offline, on when it returns" : "offline";
    if (!cpu->enabled)
        return "off";
    return cpu->withheld & cpu->carried ? "on, yielded" : "on";
}

static bool are_alike(const struct rotation_cpu *a, const struct rotation_cpu *b)
{
    return b->exists && strcmp(state_of(a), state_of(b)) == 0 &&
           (!a->enabled || a->ticks == b->ticks);
}

static void print_cpus(const struct rotation *rotation, FILE *stream)
{
    for (int first = 0, last; first < rotation->cpu_count; first = last + 1) {
        const struct rotation_cpu *cpu = &rotation->cpus[last = first];
        if (!cpu->exists)
            continue;
        while (last + 1 < rotation->cpu_count && are_alike(cpu, &rotation->cpus[last + 1]))
            last++;
        fprintf(stream, "CPU%d", first);
        if (last > first)
            fprintf(stream, "-%d", last);
        fprintf(stream, ": %s", state_of(cpu));
        if (cpu->enabled)
            fprintf(stream, ", TICKS:%d (%s)", cpu->ticks,
                    format_duration(cpu->ticks * NS_PER_S / TICKS_PER_S).text);
        fputc('\n', stream);
    }
}

/* In the form of a table file, so that it can be the start of one. */
static void print_table(const struct daemon *daemon, FILE *stream)
{
    const struct rotation *rotation = &daemon->rotation;
    fprintf(stream, "Table: %s\n",
            daemon->table_path ? daemon->table_path : "the default for this machine");
    int width = 0;
    for (size_t i = 0; i < rotation->entry_count; i++)
        width = (int)max64(width, text_width(rotation->entries[i].line->name));
    entry_set failing = 0;
    for (int cpu = 0; cpu < rotation->cpu_count; cpu++)
        failing |= rotation->cpus[cpu].failing & rotation->cpus[cpu].carried;

    for (size_t i = 0; i < rotation->entry_count; i++) {
        const struct table_line *line = rotation->entries[i].line;
        fprintf(stream, "%c %s%*s  %-8s  %s %s", line->joined ? '+' : ' ', line->name,
                width - text_width(line->name), "",
                line->is_duration ? METER_DURATION : METER_EVENT, condition_kind_names[line->kind],
                line->detail);
        if (failing & ENTRY_BIT(i))
            fprintf(stream, "  # skipped: %s", rotation->failures[i].message);
        fputc('\n', stream);
    }
}

void status_print(struct daemon *daemon, FILE *stream)
{
    fprintf(stream, "Daemon: pid %d, Sojourn " SOJOURN_VERSION "\n", getpid());
    print_cpus(&daemon->rotation, stream);
    yielding_describe(&daemon->yielding, stream);
    struct error error;
    char path[PATH_MAX];
    if (recorder_health(daemon->recorder, &error) < 0)
        fprintf(stream, "History: failing: %s\n", error.message);
    else if (meter_history_path(path))
        fprintf(stream, "History: %s, every %d s\n", path,
                (int)(daemon->history_ticks / TICKS_PER_S));
    fprintf(stream, "Metrics: %s\n", *daemon->metrics_url ? daemon->metrics_url : "off");
    print_table(daemon, stream);
}
