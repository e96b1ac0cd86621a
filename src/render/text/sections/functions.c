/* What the wall-clock samples say: where threads were, each function's time, callers and callees.
 */
#include "render/text/page.h"

#include "analysis/activities.h"
#include "analysis/functions.h"

#include <string.h>

enum {
    SCREEN_ACTIVITIES = 3,
    REPORT_ACTIVITIES = 20,
    SCREEN_BOTTLENECKS = 3, /* Those that the summary names anyway. */
    SCREEN_SHARE = 50,      /* Rows under one part in so many are left out. */
    REPORT_SHARE = 200,
    CALLERS_ONLY_ROWS = 25, /* For functions that spend next to nothing themselves. */
    SHOWN_CAUSES = 3,
    COLUMNS_PER_CAUSE = 48, /* Of the terminal's. */
};

struct phrase sleep_label(const struct page *page, const struct causes *sleep,
                          const struct breakdown *time)
{
    struct phrase label = {""};
    struct causes rest = *sleep;
    int64_t whole_ns = 0;
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        whole_ns = add_known(whole_ns, rest.ns[cause]);
    if (whole_ns <= 0 || breakdown_part(time, STATE_SLEEP) < time->wall_ns / SCREEN_SHARE)
        return label;

    char *end = stpcpy(label.text, sleep->idle_ns > whole_ns / 2 ? "idle: " : "");
    rest.ns[CAUSE_NONE] = 0;
    int64_t room = page->style->width
                       ? clamp64(page->style->width / COLUMNS_PER_CAUSE, 1, SHOWN_CAUSES)
                       : SHOWN_CAUSES;
    for (int shown = 0; shown < room; shown++) {
        int most = CAUSE_NONE;
        for (int cause = 0; cause < CAUSE_COUNT; cause++)
            most = rest.ns[cause] > rest.ns[most] ? cause : most;
        if (rest.ns[most] <= whole_ns / 20)
            break;
        end += sprintf(end, "%s%s %s", shown ? ", " : "", cause_types[most].name,
                       format_share(rest.ns[most], whole_ns).text);
        rest.ns[most] = 0;
    }
    return label;
}

/* "run", "sleep: disk" */
static struct phrase state_label(const char *state, const char *cause)
{
    struct phrase label;
    snprintf(label.text, sizeof(label.text), "%s%s%s", state ? state : "", cause ? ": " : "",
             cause ? cause : "");
    return label;
}

/* A wait for another thread or process says nothing that the rows of that one do not. */
static bool is_news(const struct profile *profile, const struct activity *activity)
{
    enum cause cause = cause_named(activity->cause);
    for (size_t i = 0; i < profile->bottlenecks.count && i < SCREEN_BOTTLENECKS; i++) {
        if (activity_is_bottleneck(activity, profile, &profile->bottlenecks.items[i]))
            return false;
    }
    return cause != CAUSE_JOIN && cause != CAUSE_CHILD && activity->function &&
           strcmp(activity->function, NOT_SAMPLED) != 0;
}

static void add_activity(const struct page *page, struct table *table,
                         const struct activity *activity, int64_t total_ns)
{
    const struct groups *groups = page->groups;
    const struct thread_group *group = &groups->threads.items[activity->threads];
    struct sentence threads = {0};
    if (groups->programs.count > 1)
        say(&threads, "%s", groups->programs.items[group->program].name);
    if (groups->programs.items[group->program].thread_groups > 1)
        say(&threads, "%s%s", threads.length ? ": " : "", thread_group_label(groups, group));
    if (groups->each_thread)
        say(&threads, " %s", format_integer(page->profile->threads.items[group->first].tid).text);

    struct sentence state = {0};
    say(&state, "%s%s", state_label(activity->state, activity->cause).text,
        activity->idle ? " (idle)" : "");
    struct sentence object = {0};
    if (activity->object)
        say(&object, "%s%s", activity->object, activity->other_objects ? ", ..." : "");

    table_add_row(table, (struct cell[]){{activity->function ? activity->function : NOT_SAMPLED},
                                         {threads.text},
                                         {NULL, activity->ns},
                                         {format_share(activity->ns, total_ns).text},
                                         {state.text},
                                         {object.text}});
}

static void print_activities(struct page *page, bool with_idle, bool brief)
{
    const struct column columns[] = {
        {brief && page->profile->bottlenecks.count ? "other functions" : "where threads were",
         COLUMN_TEXT},
        {"thread", COLUMN_TEXT, .expendable = 2, .hide_if_empty = true},
        {"~wall", COLUMN_DURATION},
        {"share", COLUMN_FIGURE, .expendable = 3},
        {"state", COLUMN_TEXT},
        {"on", COLUMN_TEXT, .expendable = 1, .hide_if_empty = true},
    };
    struct activities activities = {0};
    page->out_of_memory |= !activities_build(&activities, page->groups, with_idle);
    int64_t total_ns = 0;
    FOR_EACH(activity, &activities)
        total_ns = add_known(total_ns, activity->ns);

    struct table table = TABLE_OF(columns);
    FOR_EACH(activity, &activities) {
        if (table_rows(&table) == (brief ? SCREEN_ACTIVITIES : REPORT_ACTIVITIES) ||
            activity->ns <= total_ns / (brief ? SCREEN_SHARE : REPORT_SHARE))
            break;
        if (!brief || is_news(page->profile, activity))
            add_activity(page, &table, activity, total_ns);
    }
    page_print_table(page, &table);
    ARRAY_FREE(&activities);
}

/* "store.c:88 70%, :90 25%" */
static void say_lines(struct sentence *sentence, const struct function_time *function)
{
    for (int i = 0; i < HOTTEST_LINES && function->lines[i].ns > function->total_ns / 20; i++) {
        const struct function_line *line = &function->lines[i];
        say(sentence, "%s%s:%s %s", i ? ", " : "",
            i && line->file == line[-1].file ? "" : basename(line->file),
            format_integer(line->line).text, format_share(line->ns, function->total_ns).text);
    }
}

static void print_function_table(struct page *page, const struct functions *functions)
{
    static const struct column columns[] = {
        {"function", COLUMN_TEXT},
        {"module", COLUMN_TEXT, .expendable = 4, .hide_if_empty = true},
        {"~total", COLUMN_DURATION},
        {"share", COLUMN_FIGURE, .expendable = 3},
        {"~self", COLUMN_DURATION},
        {"mostly", COLUMN_TEXT, .expendable = 2},
        {"hottest lines", COLUMN_TEXT, .expendable = 1, .hide_if_empty = true},
    };
    struct table table = TABLE_OF(columns);
    int64_t least_ns = functions->total_ns / REPORT_SHARE;
    int callers_only = 0;
    for (size_t i = 0; i < functions->each.count; i++) {
        const struct function_time *function = &functions->each.items[functions->order[i]];
        bool shown = function->selected ? function->total_ns > 0 : function->self_ns > least_ns;
        bool names_a_caller =
            function->is_own_code && *function->function != '[' && function->total_ns > least_ns;
        if (!shown && !(names_a_caller && callers_only++ < CALLERS_ONLY_ROWS))
            continue;

        struct sentence lines = {0};
        say_lines(&lines, function);
        table_add_row(&table,
                      (struct cell[]){{function->function},
                                      {function->module ? basename(function->module) : NULL},
                                      {NULL, function->total_ns},
                                      {format_share(function->total_ns, functions->total_ns).text},
                                      {NULL, function->self_ns},
                                      {state_label(function->state, function->cause).text},
                                      {lines.text}});
    }
    page_print_table(page, &table);
}

static void add_call(struct table *table, const char *name, struct neighbour call, int64_t total_ns)
{
    table_add_row(table, (struct cell[]){{name, .indent = 1},
                                         {call.ns ? NULL : "", call.ns},
                                         {call.ns ? format_share(call.ns, total_ns).text : ""},
                                         {call.recursive_ns ? NULL : "", call.recursive_ns}});
}

/* `next` is the function's first neighbour, which is a caller. */
static void print_neighbours(struct page *page, const struct functions *functions,
                             const struct neighbour *next)
{
    static const struct column columns[] = {
        {"callers and callees", COLUMN_TEXT},
        {"~time", COLUMN_DURATION},
        {"share", COLUMN_FIGURE},
        {"within recursion", COLUMN_DURATION, .hide_if_empty = true},
    };
    const struct neighbour *end = functions->neighbours.items + functions->neighbours.count;
    int64_t index = next->function;
    const struct function_time *function = &functions->each.items[index];
    struct table table = TABLE_OF(columns);

    for (int callers = true; callers >= 0; callers--) {
        struct sentence title = {0};
        say(&title, callers ? "%s is called by" : "%s calls", function->function);
        table_add_row(&table,
                      (struct cell[]){{title.text}, {NULL, function->total_ns}, {""}, {""}});
        for (; next < end && next->function == index && next->is_caller == callers; next++)
            add_call(&table,
                     known(next->other) ? functions->each.items[next->other].function : "(nothing)",
                     *next, function->total_ns);
    }
    if (function->self_ns)
        add_call(&table, "(self)", (struct neighbour){.ns = function->self_ns}, function->total_ns);
    page_print_table(page, &table);
}

void print_functions(struct page *page)
{
    const struct view *view = page->view;
    if (view->live || (!page->profile->wall_samples.count && !view->selects_samples))
        return;
    bool with_idle = view_shows_idle(view, page->profile);
    bool brief = view->one_screen && !view->selects_samples;
    print_activities(page, with_idle, brief);
    if (brief)
        return;

    struct functions functions;
    if (functions_build(&functions, page->profile, with_idle, view->function)) {
        print_function_table(page, &functions);
        FOR_EACH(neighbour, &functions.neighbours) {
            if (neighbour == functions.neighbours.items ||
                neighbour->function != neighbour[-1].function)
                print_neighbours(page, &functions, neighbour);
        }
    } else {
        page->out_of_memory = true;
    }

    if (functions.idle_ns > 0)
        fprintf(page->stream, "%s(%s of waiting for work is left out; --idle shows it)%s\n",
                style_dim(page->style), format_duration(functions.idle_ns).text,
                style_plain(page->style));
    else if (!functions.total_ns)
        fputs("\nNo sample matches.\n", page->stream);
    functions_free(&functions);
}
