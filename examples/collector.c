/*
 * A two-space copying collector for Lisp cells that reports to Sojourn.
 *
 *     build/examples/collector 2                  its own trace, at level 2
 *     sojourn run -- build/examples/collector     which region's garbage cost what
 */
#include <sojourn.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    SPACE_CELLS = 1 << 19,
    STACK_SLOTS = 16
};

struct cell {
    long number;
    struct cell *next;
    struct cell *moved_to;
};

static struct cell spaces[2][SPACE_CELLS];
static struct cell *space = spaces[0];
static size_t used;
static struct cell *stack[STACK_SLOTS]; /* The roots. */
static size_t depth;
static sj_gc *gc;

static struct cell *move(struct cell *cell)
{
    if (cell && !cell->moved_to) {
        space[used] = *cell;
        cell->moved_to = &space[used++];
    }
    return cell ? cell->moved_to : NULL;
}

static void collect(const char *cause)
{
    struct sj_gc_figures figures = SJ_GC_FIGURES_INIT;
    figures.used_before_bytes = (int64_t)(used * sizeof(struct cell));
    sj_gc_begin(gc, cause, SJ_GC_COPYING);

    space = spaces[space == spaces[0]];
    used = 0;
    for (size_t i = 0; i < depth; i++)
        stack[i] = move(stack[i]);
    for (size_t scanned = 0; scanned < used; scanned++)
        space[scanned].next = move(space[scanned].next);

    figures.used_bytes = (int64_t)(used * sizeof(struct cell));
    figures.free_bytes = (int64_t)((SPACE_CELLS - used) * sizeof(struct cell));
    figures.stack_bytes = sizeof(stack);
    figures.callstack_bytes = (int64_t)(depth * sizeof(stack[0]));
    sj_gc_end(gc, &figures);
}

/* Pushes the list 1, 2, ... `length` on the stack. */
static void push_list(long length)
{
    stack[depth++] = NULL;
    for (long number = length; number > 0; number--) {
        if (used == SPACE_CELLS)
            collect("auto");
        if (used == SPACE_CELLS) {
            fputs("collector: out of cells\n", stderr);
            exit(1);
        }
        space[used] = (struct cell){number, stack[depth - 1], NULL};
        stack[depth - 1] = &space[used++];
    }
}

static long pop_sum(void)
{
    long sum = 0;
    for (const struct cell *cell = stack[--depth]; cell; cell = cell->next)
        sum += cell->number;
    return sum;
}

int main(int argc, char **argv)
{
    gc = sj_gc_create("cells");
    if (argc > 1 && sj_gc_set_level(gc, argv[1][0] - '0') != 0) {
        fputs("usage: collector [0|1|2]\n", stderr);
        return 2;
    }

    sj_start("keep");
    push_list(200000);
    sj_stop("keep");

    long sum = 0;
    for (int round = 0; round < 1500; round++) {
        SJ_SCOPE("churn");
        push_list(1000);
        sum += pop_sum();
    }
    sum += pop_sum();
    collect("user");

    printf("sum %ld; %.1f ms collecting; %lld bytes in use\n", sum, (double)sj_gc_time_ns(gc) / 1e6,
           (long long)sj_gc_used_bytes(gc));
    sj_gc_destroy(gc);
    return 0;
}
