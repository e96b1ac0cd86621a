#include "analysis/functions.h"

#include "model/ops/filter.h"

#include <string.h>

/* The samples of all threads that have one stack, state and cause. */
struct weight {
    int64_t stack;
    const char *state;
    const char *cause;
    int64_t ns;
};

struct line_time {
    int64_t function;
    struct function_line line;
};

struct builder {
    struct functions *functions;
    const struct profile *profile;
    const char *pattern;
    ARRAY(struct weight) weights;
    ARRAY(struct line_time) lines;
    ARRAY(int64_t) path;  /* The functions of the stack at hand, innermost first. */
    int64_t *function_of; /* By frame. */
    int64_t *last_seen;   /* By function: the pass over a stack that met it last. */
    int64_t pass;
    struct map weight_index, function_index, line_index, neighbour_index;
    struct map last_recursion; /* By neighbour, as `last_seen`. */
    struct leaders activities;
    bool out_of_memory;
};

static uint64_t activity_of(const struct weight *weight)
{
    return (uint64_t)state_named(weight->state) << 8 | cause_named(weight->cause);
}

static void add_weight(struct builder *builder, struct weight weight, int64_t ns)
{
    int64_t index = ARRAY_INTERN(&builder->weights, &builder->weight_index, weight.stack,
                                 activity_of(&weight), weight);
    builder->out_of_memory |= !known(index);
    if (known(index))
        builder->weights.items[index].ns =
            add_known(builder->weights.items[index].ns, max64(ns, 0));
    builder->functions->total_ns = add_known(builder->functions->total_ns, max64(ns, 0));
}

static void gather_weights(struct builder *builder, bool with_idle)
{
    const struct profile *profile = builder->profile;
    FOR_EACH(sample, &profile->wall_samples) {
        if (sample->idle > 0 && !with_idle)
            builder->functions->idle_ns = add_known(builder->functions->idle_ns, sample->wall_ns);
        else
            add_weight(builder, (struct weight){sample->stack, sample->state, sample->cause},
                       sample->wall_ns);
    }
    FOR_EACH(sample, &profile->samples) {
        if (!profile_has_wall_samples(profile))
            add_weight(builder, (struct weight){sample->stack, state_styles[STATE_RUN].name},
                       sample->cpu_ns);
    }
}

static void find_functions(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        builder->function_of[i] = ARRAY_INTERN(
            &builder->functions->each, &builder->function_index, (uintptr_t)frame->function,
            (uintptr_t)frame->module,
            {frame->function, frame->module, .is_own_code = frame_is_own_code(frame),
             .selected = builder->pattern && pattern_matches(builder->pattern, frame->function)});
        builder->out_of_memory |= !known(builder->function_of[i]);
    }
}

/* Whether this pass over a stack meets the function for the first time. */
static bool is_first_met(struct builder *builder, int64_t function)
{
    bool first = builder->last_seen[function] != builder->pass;
    builder->last_seen[function] = builder->pass;
    return first;
}

static void charge_line(struct builder *builder, int64_t function, const struct frame *frame,
                        int64_t ns)
{
    if (!frame->file || !known(frame->line))
        return;
    int64_t index = ARRAY_INTERN(&builder->lines, &builder->line_index, (uintptr_t)frame->file,
                                 (uint64_t)frame->line << 32 ^ function,
                                 {function, {frame->file, frame->line}});
    builder->out_of_memory |= !known(index);
    if (known(index))
        builder->lines.items[index].line.ns = add_known(builder->lines.items[index].line.ns, ns);
}

static void charge_neighbour(struct builder *builder, struct neighbour key, bool recursive,
                             int64_t ns)
{
    if (!builder->functions->each.items[key.function].selected)
        return;
    int64_t index = ARRAY_INTERN(&builder->functions->neighbours, &builder->neighbour_index,
                                 key.function * 2 + key.is_caller, key.other, key);
    int64_t *last = known(index) ? map_at(&builder->last_recursion, index, 0) : NULL;
    builder->out_of_memory |= !last;
    if (!last || (recursive && *last == builder->pass))
        return;

    struct neighbour *neighbour = &builder->functions->neighbours.items[index];
    int64_t *sum = recursive ? &neighbour->recursive_ns : &neighbour->ns;
    *sum = add_known(*sum, ns);
    if (recursive)
        *last = builder->pass;
}

static void charge_outward(struct builder *builder, const struct weight *weight)
{
    const struct profile *profile = builder->profile;
    builder->pass++;
    builder->path.count = 0;
    for (int64_t at = weight->stack; known(at); at = stack_caller(profile, at)) {
        int64_t index = builder->function_of[profile->stacks.items[at].frame];
        struct function_time *function = &builder->functions->each.items[index];
        int64_t *step = ARRAY_PUSH(&builder->path);
        builder->out_of_memory |= !step;
        if (!step)
            return;
        *step = index;

        bool innermost = is_first_met(builder, index);
        if (at == weight->stack)
            function->self_ns = add_known(function->self_ns, weight->ns);
        else
            charge_neighbour(builder, (struct neighbour){index, false, step[-1]}, !innermost,
                             weight->ns);
        if (!innermost)
            continue;

        function->total_ns = add_known(function->total_ns, weight->ns);
        charge_line(builder, index, stack_frame(profile, at), weight->ns);
        if (known(leaders_add(&builder->activities, index, activity_of(weight), weight->ns))) {
            function->state = weight->state;
            function->cause = weight->cause;
        }
    }
}

static void charge_callers(struct builder *builder, int64_t ns)
{
    builder->pass++;
    int64_t caller = UNKNOWN;
    for (size_t i = builder->path.count; i-- > 0; caller = builder->path.items[i]) {
        int64_t function = builder->path.items[i];
        charge_neighbour(builder, (struct neighbour){function, true, caller},
                         !is_first_met(builder, function), ns);
    }
}

static void keep_if_hot(struct function_line *hottest, struct function_line line)
{
    for (int i = 0; i < HOTTEST_LINES; i++) {
        if (line.ns <= hottest[i].ns)
            continue;
        struct function_line displaced = hottest[i];
        hottest[i] = line;
        line = displaced;
    }
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_time *a = left;
    const struct function_time *b = right;
    int order = compare64(b->total_ns, a->total_ns);
    return order ? order : compare64(a->self_ns, b->self_ns);
}

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left;
    const struct neighbour *b = right;
    int order = compare64(a->function, b->function);
    order = order ? order : b->is_caller - a->is_caller;
    order = order ? order : compare64(b->ns, a->ns);
    return order ? order : compare64(a->other, b->other);
}

static void build(struct builder *builder, bool with_idle)
{
    struct functions *functions = builder->functions;
    gather_weights(builder, with_idle);
    find_functions(builder);
    if (builder->out_of_memory)
        return;

    FOR_EACH(weight, &builder->weights) {
        charge_outward(builder, weight);
        charge_callers(builder, weight->ns);
    }
    FOR_EACH(time, &builder->lines)
        keep_if_hot(functions->each.items[time->function].lines, time->line);

    functions->order = ARRAY_ORDER(&functions->each, compare_totals);
    ARRAY_SORT(&functions->neighbours, compare_neighbours);
}

bool functions_build(struct functions *functions, const struct profile *profile, bool with_idle,
                     const char *pattern)
{
    size_t most = profile->frames.count + 1;
    *functions = (struct functions){0};
    struct builder builder = {functions, profile, pattern,
                              .function_of = calloc(most, sizeof(int64_t)),
                              .last_seen = calloc(most, sizeof(int64_t))};
    builder.out_of_memory = !builder.function_of || !builder.last_seen;
    if (!builder.out_of_memory)
        build(&builder, with_idle);

    bool built = functions->order && !builder.out_of_memory && !builder.activities.out_of_memory;
    ARRAY_FREE(&builder.weights);
    ARRAY_FREE(&builder.lines);
    ARRAY_FREE(&builder.path);
    free(builder.function_of);
    free(builder.last_seen);
    map_free(&builder.weight_index);
    map_free(&builder.function_index);
    map_free(&builder.line_index);
    map_free(&builder.neighbour_index);
    map_free(&builder.last_recursion);
    leaders_free(&builder.activities);
    return built;
}

void functions_free(struct functions *functions)
{
    ARRAY_FREE(&functions->each);
    ARRAY_FREE(&functions->neighbours);
    free(functions->order);
}
