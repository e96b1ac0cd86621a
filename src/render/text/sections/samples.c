/* The hottest functions and stacks of each kind of thread, by sampling. */
#include "render/text/page.h"

#include "analysis/flame.h"
#include "base/text.h"

#include <string.h>

enum {
    SCREEN_FUNCTIONS = 5,
    THREAD_FUNCTIONS = 10,
    THREAD_STACKS = 3,
    SCREEN_CALLERS = 2,
    SHOWN_FRAMES = 12,
    FRAME_COLUMNS = 160,
    SLIGHT_SHARE = 100,
};

/* A function, or one stack, in one kind of thread. */
struct hot_spot {
    int64_t owner; /* The frame of its thread or program. */
    int64_t owner_ns;
    int64_t frame; /* Where it took most. */
    int64_t ns;
    int64_t count;
};

struct hot_spots {
    struct flame flame;
    ARRAY(struct hot_spot) functions;
    ARRAY(struct hot_spot) stacks;
    int64_t total_ns;
};

static bool add_stack(struct hot_spots *spots, struct map *functions, struct hot_spot stack)
{
    const struct flame_frame *frames = spots->flame.frames.items;
    struct hot_spot *added = ARRAY_PUSH(&spots->stacks);
    int64_t index =
        ARRAY_INTERN(&spots->functions, functions, stack.owner, (uintptr_t)frames[stack.frame].name,
                     {stack.owner, .frame = stack.frame});
    if (!added || !known(index))
        return false;
    *added = stack;

    struct hot_spot *function = &spots->functions.items[index];
    function->ns = add_known(function->ns, stack.ns);
    function->count = add_known(function->count, stack.count);
    if (stack.ns > frames[function->frame].own.wall_ns)
        function->frame = stack.frame;
    return true;
}

static bool find_hot_spots(struct hot_spots *spots, const struct groups *groups)
{
    bool found = flame_build(&spots->flame, groups, FLAME_SAMPLES);
    const struct flame_frame *frames = spots->flame.frames.items;
    int64_t *owner_ns = calloc(spots->flame.frames.count + 1, sizeof(*owner_ns));
    struct map functions = {0};
    found &= owner_ns != NULL;
    for (size_t i = 0; found && i < spots->flame.frames.count; i++) {
        struct hot_spot stack = {(int64_t)i, 0, (int64_t)i, frames[i].own.wall_ns, frames[i].count};
        if (stack.ns <= 0)
            continue;
        while (frames[stack.owner].is_function)
            stack.owner = frames[stack.owner].parent;
        owner_ns[stack.owner] = add_known(owner_ns[stack.owner], stack.ns);
        spots->total_ns = add_known(spots->total_ns, stack.ns);
        found = add_stack(spots, &functions, stack);
    }
    for (size_t i = 0; found && i < spots->stacks.count; i++)
        spots->stacks.items[i].owner_ns = owner_ns[spots->stacks.items[i].owner];
    for (size_t i = 0; found && i < spots->functions.count; i++)
        spots->functions.items[i].owner_ns = owner_ns[spots->functions.items[i].owner];
    map_free(&functions);
    free(owner_ns);
    return found;
}

static int compare_times(const void *left, const void *right)
{
    const struct hot_spot *a = left;
    const struct hot_spot *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->frame, b->frame);
}

static int compare_owners(const void *left, const void *right)
{
    const struct hot_spot *a = left;
    const struct hot_spot *b = right;
    if (a->owner == b->owner)
        return compare_times(left, right);
    return a->owner_ns != b->owner_ns ? compare64(b->owner_ns, a->owner_ns)
                                      : compare64(a->owner, b->owner);
}

static bool is_slight(const struct hot_spot *spot, int64_t whole_ns)
{
    return spot->ns < whole_ns / SLIGHT_SHARE;
}

static void say_owner(struct sentence *label, const struct flame *flame, int64_t owner)
{
    const struct flame_frame *frame = &flame->frames.items[owner];
    if (known(frame->parent))
        say(label, "%s: ", flame->frames.items[frame->parent].name);
    say(label, "%s", frame->name + (known(frame->parent) ? strlen(FLAME_THREAD) : 0));
}

static void say_callers(struct sentence *label, const struct flame_frame *frames, int64_t frame)
{
    for (int i = 0; i < SCREEN_CALLERS && frames[frame].is_function; i++) {
        frame = frames[frame].parent;
        if (frames[frame].is_function)
            say(label, "%s%s", i ? " < " : "", frames[frame].name);
    }
}

static void print_hottest(struct page *page, struct hot_spots *spots)
{
    static const struct column columns[] = {
        {"sampled function", COLUMN_TEXT},
        {"thread", COLUMN_TEXT, .expendable = 1},
        {"samples", COLUMN_COUNT, .expendable = 3},
        {"~CPU", COLUMN_DURATION},
        {"share", COLUMN_FIGURE},
        {"mostly called by", COLUMN_TEXT, .expendable = 2, .hide_if_empty = true},
    };
    bool brief = page->view->one_screen;
    ARRAY_SORT(&spots->functions, brief ? compare_times : compare_owners);
    struct table table = TABLE_OF(columns);
    int place = 0;
    FOR_EACH(spot, &spots->functions) {
        place = brief || (place && spot->owner == spot[-1].owner) ? place + 1 : 1;
        if (place > (brief ? SCREEN_FUNCTIONS : THREAD_FUNCTIONS) ||
            (place > 1 && is_slight(spot, brief ? spots->total_ns : spot->owner_ns)))
            continue;

        struct sentence owner = {0};
        struct sentence callers = {0};
        say_owner(&owner, &spots->flame, spot->owner);
        say_callers(&callers, spots->flame.frames.items, spot->frame);
        struct figure share = format_share(spot->ns, spots->total_ns);
        table_add_row(&table, (struct cell[]){{spots->flame.frames.items[spot->frame].name},
                                              {owner.text},
                                              {NULL, spot->count},
                                              {NULL, spot->ns},
                                              {share.text},
                                              {callers.text}});
    }
    page_print_table(page, &table);
}

static void print_stack(const struct page *page, const struct hot_spots *spots,
                        const struct hot_spot *spot)
{
    const struct flame_frame *frames = spots->flame.frames.items;
    int depth = 0;
    for (int64_t at = spot->frame; at != spot->owner && depth <= SHOWN_FRAMES;
         at = frames[at].parent) {
        int column = fprintf(page->stream, "%6s  ",
                             depth ? "" : format_share(spot->ns, spots->total_ns).text);
        text_print(page->stream, depth++ < SHOWN_FRAMES ? frames[at].name : "...",
                   page->style->width ? page->style->width - column : FRAME_COLUMNS);
        fputc('\n', page->stream);
    }
}

static void print_stacks(const struct page *page, struct hot_spots *spots)
{
    ARRAY_SORT(&spots->stacks, compare_owners);
    int place = 0;
    FOR_EACH(spot, &spots->stacks) {
        place = place && spot->owner == spot[-1].owner ? place + 1 : 1;
        if (place == 1) {
            struct sentence title = {0};
            say(&title, "Hottest stacks of ");
            say_owner(&title, &spots->flame, spot->owner);
            page_print_title(page, title.text);
        }
        if (place == 1 || (place <= THREAD_STACKS && !is_slight(spot, spot->owner_ns)))
            print_stack(page, spots, spot);
    }
}

void print_samples(struct page *page)
{
    if (!page->profile->samples.count)
        return;
    struct hot_spots spots = {0};
    if (!find_hot_spots(&spots, page->groups)) {
        page->out_of_memory = true;
    } else if (spots.functions.count) {
        print_hottest(page, &spots);
        if (!page->view->one_screen)
            print_stacks(page, &spots);
    }
    flame_free(&spots.flame);
    ARRAY_FREE(&spots.functions);
    ARRAY_FREE(&spots.stacks);
}
