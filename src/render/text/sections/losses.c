#include "render/text/page.h"

#include "base/text.h"

#include <limits.h>
#include <string.h>

/* A call site that accounts for less of a wait than this is given with its share. */
#define NEARLY_ALL 0.9

enum {
    SCREEN_LOSSES = 3,
    DURATION_WIDTH = 9,
    TEXT_COLUMN = DURATION_WIDTH + 1
};

static bool is_partial(const struct ranked_lock *lock, enum aspect aspect)
{
    return (double)lock->led_ns[aspect] < NEARLY_ALL * (double)lock->total_ns;
}

static void say_lock(struct sentence *line, const struct profile *profile, const struct loss *loss)
{
    const struct ranked_lock *lock = &loss->lock;
    enum aspect aspect = known(lock->region) ? ASPECT_REGION : ASPECT_CALLER;
    say(line, "%s %s",
        loss->kind == LOSS_LOCK ? "waiting for" : "of imbalance: waiting for other threads at",
        call_site_label(lock->lock).text);
    if (is_partial(lock, aspect))
        say(line, ", %s of it", format_share(lock->led_ns[aspect], lock->total_ns).text);
    say(line, " in %s",
        known(lock->region) ? region_label(profile, lock->region).text
                            : call_site_label(lock->caller).text);

    const struct imbalance *cause = loss->imbalance;
    if (cause)
        say(line, "; in %s the slowest of %s took %s, the mean %s",
            region_label(profile, cause->region).text, format_count(cause->count).text,
            format_duration(cause->max_ns).text, format_duration(cause->mean_ns).text);
    if (loss->kind == LOSS_LOCK && lock->holder)
        say(line, ", held %sby %s", is_partial(lock, ASPECT_HOLDER) ? "most " : "",
            call_site_label(lock->holder).text);
}

static void say_imbalance(struct sentence *line, const struct profile *profile,
                          const struct loss *loss)
{
    const struct imbalance *row = loss->imbalance;
    say(line, "to imbalance over %s %s in %s",
        format_count(add_known(row->count, row->absent)).text, row->over,
        region_label(profile, row->region).text);
    if (imbalance_is_over_ranks(row))
        say(line, ", %s each: rank %s", format_duration(row->lost_ns).text,
            format_integer(row->max_at).text);
    else
        say(line, ": the slowest");
    if (known(row->rank))
        say(line, " of rank %s", format_integer(row->rank).text);
    say(line, " took %s, the mean %s", format_duration(row->max_ns).text,
        format_duration(row->mean_ns).text);
    if (known(row->absent))
        say(line, ", and %s never entered it", format_counted(row->absent, "rank").text);
}

void say_loss(struct sentence *line, const struct profile *profile, const struct loss *loss)
{
    const struct step_imbalance *steps = loss->steps;
    switch (loss->kind) {
    case LOSS_IN_REGION:
    case LOSS_GC:
    case LOSS_RUN_QUEUE:
        say_doing(line, loss->state, CAUSE_NONE);
        say(line, " in %s",
            loss->kind == LOSS_IN_REGION ? region_label(profile, loss->region).text : loss->name);
        break;
    case LOSS_STANDSTILL:
        say(line, "asleep in %s while nothing ran: input, output or a timer", loss->name);
        break;
    case LOSS_IDLE_WORKERS:
        say(line, "asleep in %s %s threads", format_count(loss->count).text, loss->name);
        break;
    case LOSS_LOCK:
    case LOSS_BARRIER:
        say_lock(line, profile, loss);
        break;
    case LOSS_IMBALANCE:
        say_imbalance(line, profile, loss);
        break;
    case LOSS_STEPS:
        say(line,
            "to imbalance per step in %s, %s each: over %s steps, %s of %s ranks took turns at "
            "being slowest, so totals show only %s",
            region_label(profile, steps->region).text, format_duration(steps->lost_ns).text,
            format_count(steps->steps).text, format_count(steps->slowest_ranks).text,
            format_count(steps->ranks).text,
            format_duration(steps->lost_ns - steps->hidden_ns).text);
    }

    if (loss->whole_ns)
        say(line, ", %s of %s time", format_share(loss->ns, loss->whole_ns).text,
            loss->kind == LOSS_IN_REGION ? "its" : "their");
    if (loss->state == STATE_GC && loss->count)
        say(line, ": %s, longest pause %s", format_counted(loss->count, "collection").text,
            format_duration(loss->longest_ns).text);
    if (loss->rival == RIVAL_ITSELF)
        say(line, ": %s threads competed for %s", format_decimal(loss->runnable, 1).text,
            format_counted(loss->count, "CPU").text);
    if (loss->rival == RIVAL_OTHERS)
        say(line, ": other programs or a quota kept it waiting");
    if (loss->mirror)
        say(line,
            loss->mirror_waits ? "; the others wait in %s"
                               : "; %s mirrors it, so one of the two may only be waiting",
            region_label(profile, loss->mirror->region).text);
    if (loss->is_bottleneck)
        say(line, " (overlaps the bottlenecks)");
}

/* Those that overlap the bottlenecks go first, and then the smallest. */
static void fit_list(struct losses *losses, enum cut cut)
{
    size_t limit = SCREEN_LOSSES - (cut >= CUT_TO_TWO_LOSSES) - (cut >= CUT_TO_ONE_LOSS);
    for (size_t i = losses->count; i-- > 0;) {
        if (losses->items[i].is_bottleneck &&
            (losses->count > limit || cut >= CUT_OVERLAPPING_LOSSES))
            memmove(&losses->items[i], &losses->items[i + 1],
                    (--losses->count - i) * sizeof(struct loss));
    }
    losses->count = losses->count < limit ? losses->count : limit;
}

static void print_list(const struct page *page, const struct losses *losses)
{
    const struct style *style = page->style;
    size_t count = losses->count;
    /* The screen has better uses than to say them again. */
    while (page->view->one_screen && count > 1 && losses->items[count - 1].is_bottleneck)
        count--;

    page_print_title(page, count == 1 ? "Largest loss" : "Largest losses");
    for (size_t i = 0; i < count; i++) {
        struct sentence line = {0};
        say_loss(&line, losses->groups->profile, &losses->items[i]);
        style_print_state_colour(page->stream, style, losses->items[i].state);
        fprintf(page->stream, "%s%*s%s ", style_bold(style), DURATION_WIDTH,
                format_duration(losses->items[i].ns).text, style_plain(style));
        text_print_wrapped(page->stream, line.text, TEXT_COLUMN,
                           style->width ? style->width : INT_MAX);
    }
}

void print_losses(struct page *page)
{
    if (!page->profile->threads.count)
        return;
    struct groups whole = {0};
    const struct groups *groups = page->groups;
    if (page->view->unfiltered || groups->each_thread) {
        groups = &whole;
        page->out_of_memory |= !groups_build(
            &whole, page->view->unfiltered ? page->view->unfiltered : page->profile, false);
    }
    struct losses losses = {groups, page->view->filter, page->view->one_screen};
    page->out_of_memory = page->out_of_memory || !losses_find(&losses);
    if (page->view->one_screen)
        fit_list(&losses, page->cut);

    if (losses.count) {
        print_list(page, &losses);
    } else if (!groups->profile->bottlenecks.count && !page->view->selects_samples) {
        fputc('\n', page->stream);
        page_print(page, "",
                   "No loss stands out: no wait held up the work for 2% of the run and 1 ms.");
    }
    groups_free(&whole);
}
