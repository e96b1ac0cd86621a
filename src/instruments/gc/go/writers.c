#include "instruments/gc/go/writers.h"

#include "linux/task.h"

/* How far a birth worked out from a line may lie from the true one. */
#define LATENESS_NS (200 * NS_PER_MS)
#define TICK_NS (10 * NS_PER_MS)

struct go_writer {
    struct go_identity who;
    enum go_trace trace;
    int64_t started_ns; /* As announced, or UNKNOWN. Its runtime began between this and the next. */
    int64_t born_ns;    /* By the line that came most promptly. */
    int64_t number;
    bool has_first_line;
};

static struct go_writer *add_writer(struct go_writers *writers, enum go_trace trace,
                                    int64_t started_ns, int64_t born_ns)
{
    struct go_writer *writer = ARRAY_PUSH(&writers->all);
    writers->log.failed |= !writer;
    if (writer)
        *writer =
            (struct go_writer){{(int64_t)writers->all.count, UNKNOWN}, trace, started_ns, born_ns};
    return writer;
}

void go_writers_announce(struct go_writers *writers, const struct go_announcement *announcement)
{
    if (announcement->trace == GO_POLLED) {
        go_log_notice(&writers->log, GO_NOTICE_POLLED);
        return;
    }

    struct go_writer *writer = NULL;
    FOR_EACH(each, &writers->all)
        writer = each->started_ns == announcement->started_ns ? each : writer;
    if (!writer)
        writer = add_writer(writers, announcement->trace, announcement->started_ns,
                            announcement->started_ns);
    if (!writer)
        return;
    writer->who.pid = announcement->pid;
    writer->trace = announcement->trace;
}

/* How badly a line fits a process; INT64_MAX if it cannot be that one's. */
static int64_t misfit(const struct go_writers *writers, const struct go_writer *writer,
                      int64_t number, int64_t born_ns)
{
    int64_t skipped = number - writer->number - 1;
    if (writer->trace == GO_NOT_GO || skipped < 0 || writer->started_ns > born_ns + TICK_NS)
        return INT64_MAX;

    int64_t earliest_ns = known_or(writer->started_ns, writer->born_ns);
    int64_t distance = max64(max64(born_ns - writer->born_ns, earliest_ns - born_ns), 0);
    if (!skipped)
        return distance;
    if (skipped <= writers->unclaimed)
        return distance + TICK_NS;
    return distance <= LATENESS_NS ? distance + LATENESS_NS : INT64_MAX;
}

/*
 * Once lines were lost, one can go to the wrong process, whose own then fits nobody. A process that
 * was not announced prints by the user's GODEBUG, and shows itself by a first line too many.
 */
static enum go_trace trace_of_stray(const struct go_writers *writers, int64_t number)
{
    FOR_EACH(writer, &writers->all) {
        if (writer->trace == GO_OUR_TRACE && (number > 1 || !writer->has_first_line))
            return GO_OUR_TRACE;
    }
    return GO_USERS_TRACE;
}

static struct go_writer *find_writer(struct go_writers *writers, int64_t number, int64_t born_ns)
{
    struct go_writer *best = NULL;
    int64_t least = INT64_MAX;
    int64_t runner_up = INT64_MAX;
    FOR_EACH(writer, &writers->all) {
        int64_t badness = misfit(writers, writer, number, born_ns);
        runner_up = min64(runner_up, max64(badness, least));
        /* Of two that fit alike the younger is likelier, as lines are late, never early. */
        if (badness <= least && badness < INT64_MAX) {
            best = writer;
            least = badness;
        }
    }

    if (!writers->unsure && runner_up < INT64_MAX && runner_up - least < TICK_NS) {
        writers->unsure = true;
        go_log_notice(&writers->log, GO_NOTICE_UNSURE);
    }
    return best ? best : add_writer(writers, trace_of_stray(writers, number), UNKNOWN, born_ns);
}

bool go_writers_take_line(struct go_writers *writers, const char *text, bool timer_fired,
                          int64_t now_ns)
{
    struct go_line line;
    if (!text || !go_line_parse(text, &line)) {
        writers->unclaimed++;
        return true;
    }
    int64_t born_ns = now_ns - go_line_end_ns(&line);
    struct go_writer *writer = find_writer(writers, line.number, born_ns);
    if (!writer)
        return true;

    int64_t claimed = min64(line.number - writer->number - 1, writers->unclaimed);
    writers->unclaimed -= max64(claimed, 0);
    go_log_unseen(&writers->log, writer->who, claimed);

    writer->born_ns = writer->number ? min64(writer->born_ns, born_ns) : born_ns;
    writer->number = line.number;
    writer->has_first_line |= line.number == 1 || !known(writer->started_ns);
    go_log_line(&writers->log, writer->who, writer->born_ns, timer_fired, text);
    return writer->trace == GO_OUR_TRACE;
}

bool go_writers_any_is_stopped(const struct go_writers *writers)
{
    FOR_EACH(writer, &writers->all) {
        struct task_status status;
        if (known(writer->who.pid) && task_status(writer->who.pid, &status) &&
            (status.state == 'T' || status.state == 't'))
            return true;
    }
    return false;
}

void go_writers_settle(struct go_writers *writers)
{
    struct go_identity nobody = {0, UNKNOWN};
    go_log_unseen(&writers->log, writers->all.count == 1 ? writers->all.items->who : nobody,
                  writers->unclaimed);
    writers->unclaimed = 0;
}
