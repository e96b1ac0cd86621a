/*
 * The file of a job: a row for each name. Rows go up a binomial tree to rank 0, so no rank holds
 * more than one for each name. A rank that fails still sends, so that none hangs.
 */
#include "print.h"
#include "ranks.h"
#include "totals.h"

#include <inttypes.h>
#include <math.h>

enum {
    ROWS_PER_MESSAGE = 64
};

/* Of one thread's total. */
struct extreme {
    double seconds;
    int rank;
    int thread;
};

struct row {
    struct gptl_name name;
    int64_t calls;
    int64_t threads;
    int64_t ranks;
    int64_t open;
    double seconds;
    struct extreme most;
    struct extreme least;
    /* Of each rank's slowest thread. */
    double mean;
    double squared_deviations;
};

struct summary {
    ARRAY(struct row) rows;
    struct map places;
    struct pool names;
    int ranks;
    bool incomplete;
};

static void merge(struct row *sum, const struct row *row)
{
    if (row->most.seconds > sum->most.seconds)
        sum->most = row->most;
    if (row->least.seconds < sum->least.seconds)
        sum->least = row->least;
    sum->calls += row->calls;
    sum->threads += row->threads;
    sum->open |= row->open;
    sum->seconds += row->seconds;
    if (!row->ranks)
        return;

    double apart = row->mean - sum->mean;
    double share = (double)row->ranks / (double)(sum->ranks + row->ranks);
    sum->squared_deviations += row->squared_deviations + apart * apart * share * (double)sum->ranks;
    sum->mean += apart * share;
    sum->ranks += row->ranks;
}

static void add_row(struct summary *summary, const struct row *row)
{
    const char *name = pool_intern(&summary->names, row->name.text, GPTL_NAME_BYTES);
    size_t before = summary->rows.count;
    int64_t place =
        name ? ARRAY_INTERN(&summary->rows, &summary->places, (uintptr_t)name, 0, *row) : UNKNOWN;
    if (!known(place))
        summary->incomplete = true;
    else if (summary->rows.count == before)
        merge(&summary->rows.items[place], row);
}

static void add_own(struct summary *summary, int rank)
{
    struct totals totals = {0};
    summary->incomplete = totals_collect(&totals, "GPTLpr_summary", NULL) != 0;
    FOR_EACH(total, &totals.list) {
        struct extreme own = {seconds_of(total->sum.wall_ns), rank, total->thread};
        struct row row = {.calls = total->sum.calls,
                          .threads = 1,
                          .open = total->sum.open,
                          .seconds = own.seconds,
                          .most = own,
                          .least = own};
        snprintf(row.name.text, sizeof(row.name.text), "%s", total->sum.name);
        add_row(summary, &row);
    }
    totals_free(&totals);

    FOR_EACH(row, &summary->rows) {
        row->ranks = 1;
        row->mean = row->most.seconds;
    }
}

static void send_rows(const struct summary *summary, const struct ranks *ranks, int to)
{
    int64_t head[] = {(int64_t)summary->rows.count, !summary->incomplete};
    ranks_send(ranks, to, head, sizeof(head));
    for (int64_t at = 0; at < head[0]; at += ROWS_PER_MESSAGE)
        ranks_send(ranks, to, summary->rows.items + at,
                   min64(head[0] - at, ROWS_PER_MESSAGE) * sizeof(struct row));
}

static void receive_rows(struct summary *summary, const struct ranks *ranks, int from)
{
    int64_t head[2];
    ranks_receive(ranks, from, head, sizeof(head));
    summary->incomplete |= !head[1];
    for (int64_t at = 0; at < head[0]; at += ROWS_PER_MESSAGE) {
        struct row rows[ROWS_PER_MESSAGE];
        int64_t count = min64(head[0] - at, ROWS_PER_MESSAGE);
        ranks_receive(ranks, from, rows, count * sizeof(*rows));
        for (int64_t i = 0; i < count; i++)
            add_row(summary, &rows[i]);
    }
}

static void reduce(struct summary *summary, const struct ranks *ranks)
{
    for (int64_t step = 1; step < ranks->size; step *= 2) {
        if (ranks->rank & step) {
            send_rows(summary, ranks, (int)(ranks->rank - step));
            return;
        }
        if (ranks->rank + step < ranks->size)
            receive_rows(summary, ranks, (int)(ranks->rank + step));
    }
}

static void print_row(FILE *stream, const struct row *row)
{
    if (gptl_settings.is_cime)
        fprintf(stream, "  %c %10" PRId64 " %8" PRId64 " %12.6e %14.6e", row->open ? 'y' : '-',
                row->ranks, row->threads, (double)row->calls, row->seconds);
    else
        fprintf(stream, " %10" PRId64 " %6" PRId64 " %9.3f %9.3f", row->calls, row->ranks,
                row->mean, sqrt(row->squared_deviations / (double)max64(row->ranks - 1, 1)));
    fprintf(stream, " %9.3f (%6d %6d) %9.3f (%6d %6d)\n", row->most.seconds, row->most.rank,
            row->most.thread, row->least.seconds, row->least.rank, row->least.thread);
}

static void print_summary(FILE *stream, const void *context)
{
    const struct summary *summary = context;
    int width = (int)sizeof("name") - 1;
    FOR_EACH(row, &summary->rows)
        width = (int)max64(width, print_name_width(row->name.text));

    fprintf(stream,
            "GPTL timers of %d ranks, kept by Sojourn. Times are in seconds, of finished calls.\n"
            "wallmax and wallmin are the extremes of one thread's total.\n%s\n%-*s%s\n",
            summary->ranks, summary->incomplete ? "Some ranks' timers are missing.\n" : "", width,
            "name",
            gptl_settings.is_cime
                ? " on  processes  threads        count      walltotal   wallmax (proc   thrd  )"
                  "   wallmin (proc   thrd  )"
                : "     ncalls nranks mean_time   std_dev   wallmax (rank   thread)"
                  "   wallmin (rank   thread)");
    FOR_EACH(row, &summary->rows) {
        print_name(stream, row->name.text, width);
        print_row(stream, row);
    }
    fputc('\n', stream);
}

int GPTLpr_summary_file(communicator world, const char *path)
{
    struct ranks ranks;
    if (ranks_open(&ranks, world) != 0)
        return -1;

    struct summary summary = {.ranks = ranks.size};
    add_own(&summary, ranks.rank);
    reduce(&summary, &ranks);
    ranks_close(&ranks);

    int result = summary.incomplete ? gptl_fail(__func__, "some timers are missing") : 0;
    if (ranks.rank == 0 && (summary.rows.count || !summary.incomplete) &&
        print_to_file(__func__, path, print_summary, &summary) != 0)
        result = -1;
    ARRAY_FREE(&summary.rows);
    map_free(&summary.places);
    pool_free(&summary.names);
    return result;
}

int GPTLpr_summary(communicator world)
{
    return GPTLpr_summary_file(world, "timing.summary");
}
