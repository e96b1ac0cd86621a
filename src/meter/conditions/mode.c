/* Time in user mode, in the kernel and so on, as the kernel accounts it in /proc/stat. */
#include "linux/cpu_times.h"
#include "linux/task.h"
#include "meter/conditions/cumulative.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_LIMIT_BYTES = 256,
};

/* In the order of enum cpu_mode. */
static const char *const names[CPU_MODE_COUNT + 1] = {"user",      "kernel",  "idle", "iowait",
                                                      "interrupt", "softirq", "steal"};

/* The file is dear to read, so all the turns of a round share one reading. */
struct mode_times {
    int descriptor;
    int cpu_count;
    int64_t unit_ns;
    uint64_t round;
    char *text;
    int64_t (*times)[CPU_MODE_COUNT]; /* For each CPU; the first is UNKNOWN if it is offline. */
};

static size_t text_bytes(const struct mode_times *modes)
{
    return (size_t)(modes->cpu_count + 1) * LINE_LIMIT_BYTES;
}

static void refresh(struct mode_times *modes, uint64_t round)
{
    ssize_t length = pread(modes->descriptor, modes->text, text_bytes(modes) - 1, 0);
    modes->text[max64(length, 0)] = '\0';
    modes->round = round;
    for (int cpu = 0; cpu < modes->cpu_count; cpu++)
        modes->times[cpu][0] = UNKNOWN;
    for (const char *cursor = modes->text; (cursor = strstr(cursor, "\ncpu"));) {
        cursor += strlen("\ncpu");
        int64_t cpu = number_scan(&cursor);
        if (cpu < 0 || cpu >= modes->cpu_count)
            continue;
        cpu_times_scan(&cursor, modes->times[cpu]);
    }
}

static int read_mode(struct cumulative *cumulative, struct turn turn, struct reading *point,
                     struct error *error)
{
    struct mode_times *modes = cumulative->source;
    if (modes->round != turn.round)
        refresh(modes, turn.round);
    if (!known(modes->times[turn.cpu][0]))
        return FAIL(error, ENODEV, "/proc/stat has no line for CPU %d", turn.cpu);

    /* The time comes from the same coarse account, so that no share can exceed the whole. */
    *point = (struct reading){0};
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++) {
        point->at_ns += modes->times[turn.cpu][mode] * modes->unit_ns;
        if (cumulative->choices >> mode & 1)
            point->total += modes->times[turn.cpu][mode] * modes->unit_ns;
    }
    return 0;
}

static int open_modes(struct machine *machine, struct error *error)
{
    struct mode_times *modes = calloc(1, sizeof(*modes));
    if (!modes)
        return FAIL(error, ENOMEM, "out of memory");
    modes->cpu_count = machine->cpu_count;
    modes->unit_ns = task_tick_ns();
    modes->text = malloc(text_bytes(modes));
    modes->times = calloc(modes->cpu_count, sizeof(*modes->times));
    modes->descriptor =
        modes->text && modes->times ? open(CPU_TIMES_PATH, O_RDONLY | O_CLOEXEC) : -1;
    if (modes->descriptor < 0) {
        int result = FAIL(error, errno, "cannot read /proc/stat: %s", strerror(errno));
        modes_free(modes);
        return result;
    }
    machine->modes = modes;
    return 0;
}

void modes_free(struct mode_times *modes)
{
    if (!modes)
        return;
    if (modes->descriptor >= 0)
        close(modes->descriptor);
    free(modes->text);
    free(modes->times);
    free(modes);
}

int make_mode(struct machine *machine, const struct table_line *line, int slot,
              struct condition **condition, struct error *error)
{
    (void)slot;
    uint32_t choices;
    int result = command_table_choose(line->detail, names, "mode", &choices, error);
    if (result == 0 && !line->is_duration)
        result = FAIL(error, EINVAL,
                      "a mode can only be timed; use duration, or count events in that mode, as "
                      "in 'counter page-faults:u'");
    if (result == 0 && !machine->modes)
        result = open_modes(machine, error);
    if (result < 0)
        return result;

    struct cumulative *cumulative = cumulative_new(machine, read_mode, false, 0);
    if (!cumulative)
        return FAIL(error, ENOMEM, "out of memory");
    cumulative->source = machine->modes;
    cumulative->choices = choices;
    *condition = &cumulative->condition;
    return 0;
}
