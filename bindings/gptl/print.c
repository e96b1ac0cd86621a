/* The file of one process: a tree of timers for each thread. */
#include "print.h"

#include "base/clock.h"
#include "base/destination.h"
#include "base/text.h"
#include "totals.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

enum {
    INDENT_STEP = 2,
    CLOCK_READS = 256,
};

static int write_file(struct destination *file, void (*print)(FILE *, const void *),
                      const void *context, struct error *error)
{
    bool is_stream = destination_is_stream(file->path);
    int descriptor =
        is_stream ? destination_open_stream(file, error) : destination_open(file, error);
    if (descriptor < 0)
        return descriptor;

    FILE *stream = fdopen(descriptor, "w");
    if (stream)
        print(stream, context);
    bool written = stream && fflush(stream) == 0 && !ferror(stream);
    int result = written ? 0 : destination_fail(file, errno, error);
    if (!is_stream && written)
        result = destination_commit(file, error);
    else if (!is_stream)
        destination_discard(file);

    if ((stream ? fclose(stream) : close(descriptor)) != 0 && result == 0)
        result = destination_fail(file, errno, error);
    return result;
}

int print_to_file(const char *function, const char *path, void (*print)(FILE *, const void *),
                  const void *context)
{
    char name[PATH_MAX];
    text_copy(name, sizeof(name), path);
    struct destination file = {
        name, "the table to",
        gptl_settings.print_mode == PRINT_APPEND ? TAKEN_APPEND : TAKEN_REPLACE, .shareable = true};

    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t before = uselocale(plain);
    struct error error;
    int result = write_file(&file, print, context, &error);
    if (result < 0)
        print(stderr, context);
    uselocale(before);
    if (plain)
        freelocale(plain);

    return result < 0 ? gptl_fail(function, "%s; the table is above", error.message) : 0;
}

int print_name_width(const char *name)
{
    return (int)strlen(name) + 2 * gptl_settings.quotes;
}

void print_name(FILE *stream, const char *name, int width)
{
    const char *quote = gptl_settings.quotes ? "\"" : "";
    fprintf(stream, "%s%s%s%*s", quote, name, quote, (int)max64(width - print_name_width(name), 0),
            "");
}

struct row {
    const struct total *total;
    int level;
};

struct tree {
    const struct totals *totals;
    size_t *first_nestings; /* By total, its first as a parent. Counted from 1, as is the next. */
    size_t *next_nestings;  /* By nesting, the next of the same parent. */
    struct row *rows;       /* One for each nesting. */
    size_t row_count;
    double clock_seconds;
};

/* A timer is listed under each of its parents, and its children under the first of those rows. */
static void add_rows(struct tree *tree, int64_t total, int level)
{
    tree->rows[tree->row_count++] = (struct row){&tree->totals->list.items[total], level};
    size_t nesting = tree->first_nestings[total];
    tree->first_nestings[total] = 0;
    for (; nesting; nesting = tree->next_nestings[nesting - 1])
        add_rows(tree, tree->totals->nestings.items[nesting - 1].child, level + 1);
}

static void arrange(struct tree *tree)
{
    const struct totals *totals = tree->totals;
    for (size_t i = totals->nestings.count; i > 0; i--) {
        int64_t parent = totals->nestings.items[i - 1].parent;
        if (known(parent)) {
            tree->next_nestings[i - 1] = tree->first_nestings[parent];
            tree->first_nestings[parent] = i;
        }
    }
    FOR_EACH(nesting, &totals->nestings) {
        if (!known(nesting->parent))
            add_rows(tree, nesting->child, 0);
    }
}

/* The quickest of a few rounds, since any one may be interrupted. */
static double clock_cost_seconds(void)
{
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < 4; round++) {
        int64_t began_ns = sj_now_ns();
        for (int i = 0; i < CLOCK_READS; i++)
            clock_counter();
        least_ns = min64(least_ns, sj_now_ns() - began_ns);
    }
    return seconds_of(least_ns) / CLOCK_READS;
}

static void print_row(FILE *stream, const struct tree *tree, const struct row *row, int width)
{
    const struct gptl_path *sum = &row->total->sum;
    int indent = row->level * INDENT_STEP;
    fprintf(stream, "%c %*s", row->total->parent_count > 1 ? '*' : ' ', indent, "");
    print_name(stream, sum->name, width - indent);
    fprintf(stream, "      %c %7" PRId64, sum->open ? 'y' : '-', sum->calls);
    if (sum->recursive_calls)
        fprintf(stream, " %5" PRId64, sum->recursive_calls);
    else
        fputs("    - ", stream);
    fprintf(stream, " %13.6f %12.6f %12.6f %16.6f\n", seconds_of(sum->wall_ns),
            seconds_of(sum->max_ns), seconds_of(sum->min_ns),
            2 * (double)(sum->calls - sum->recursive_calls) * tree->clock_seconds);
}

static void print_tree(FILE *stream, const void *context)
{
    const struct tree *tree = context;
    int width = 0;
    for (size_t i = 0; i < tree->row_count; i++)
        width = (int)max64(width, tree->rows[i].level * INDENT_STEP +
                                      print_name_width(tree->rows[i].total->sum.name));

    fputs("GPTL timers, kept by Sojourn. Times are in seconds, of finished calls.\n"
          "A timer with a * has several parents, and its figures are those of all.\n"
          "UTR Overhead is an estimate of the time spent reading the clock.\n",
          stream);
    for (size_t i = 0; i < tree->row_count; i++) {
        int thread = tree->rows[i].total->thread;
        if (!i || thread != tree->rows[i - 1].total->thread)
            fprintf(stream,
                    "\nStats for thread %d:\n%*s       On  Called Recurse   Wallclock          max"
                    "          min     UTR Overhead\n",
                    thread, width, "");
        print_row(stream, tree, &tree->rows[i], width);
    }
    fputc('\n', stream);
}

int GPTLpr_file(const char *path)
{
    struct totals totals = {0};
    int result = totals_collect(&totals, __func__, NULL);
    struct tree tree = {
        .totals = &totals,
        .first_nestings = calloc(totals.list.count + 1, sizeof(size_t)),
        .next_nestings = calloc(totals.nestings.count + 1, sizeof(size_t)),
        .rows = calloc(totals.nestings.count + 1, sizeof(struct row)),
        .clock_seconds = clock_cost_seconds(),
    };
    if (result == 0 && tree.first_nestings && tree.next_nestings && tree.rows) {
        arrange(&tree);
        result = print_to_file(__func__, path, print_tree, &tree);
    } else if (result == 0) {
        result = gptl_fail(__func__, "out of memory");
    }

    free(tree.first_nestings);
    free(tree.next_nestings);
    free(tree.rows);
    totals_free(&totals);
    return result;
}

int GPTLpr(int number)
{
    if (number < 0)
        return gptl_fail(__func__, "the number %d is negative", number);
    char path[32];
    snprintf(path, sizeof(path), "timing.%06d", number);
    return GPTLpr_file(path);
}
