#include "instruments/gc/go/writers.h"

/* How far a birth worked out from a line may lie from the true one. */
#define LATENESS_NS (200 * NS_PER_MS)
#define TICK_NS (10 * NS_PER_MS)

struct go_writer {
    struct go_identity who;
    enum go_trace trace;
    int64_t started_ns; /* As announced, or UNKNOWN. Its runtime began between this and the next. */
    int64_t born_ns;    /* By the line that came most promptly. */
    int64_t number;
};

static struct go_writer *add_writer(struct go_writers *writers, int64_t started_ns, int64_t born_ns)
{
    struct go_writer *writer = ARRAY_PUSH(&writers->all);
    writers->log.failed |= !writer;
    if (writer)
        *writer = (struct go_writer){
            {(int64_t)writers->all.count, UNKNOWN}, GO_USERS_TRACE, started_ns, born_ns};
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
        writer = add_writer(writers, announcement->started_ns, announcement->started_ns);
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
    /* With the user's own GODEBUG, a process that nobody announced may print. */
    return best ? best : add_writer(writers, UNKNOWN, born_ns);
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
    go_log_line(&writers->log, writer->who, writer->born_ns, timer_fired, text);
    return writer->trace == GO_OUR_TRACE;
}

void go_writers_settle(struct go_writers *writers)
{
    struct go_identity nobody = {0, UNKNOWN};
    go_log_unseen(&writers->log, writers->all.count == 1 ? writers->all.items->who : nobody,
                  writers->unclaimed);
    writers->unclaimed = 0;
}
