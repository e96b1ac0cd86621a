#include "render/formats/diff.h"

#include "render/formats/json_writer.h"

#include <errno.h>

enum {
    DIFF_SCHEMA = 1,
    PERCENT_DIGITS = 6,
};

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

static void write_side(struct json_writer *json, const struct comparison *comparison,
                       const struct change *change, enum side side)
{
    const struct amount *amount = &change->typical[side];
    if (change->subject <= SUBJECT_REGION && !change->runs[side].count) {
        json_put_raw(json, side_names[side], "null");
        return;
    }

    json_open(json, side_names[side], '{');
    if (change->subject == SUBJECT_RUN)
        json_put_integer(json, "elapsed_ns", add_known(amount->ns, amount->ready_ns));
    else if (change->subject == SUBJECT_BOTTLENECK)
        json_put_integer(json, "calls",
                         change->counted ? change->counted->typical[side].count : UNKNOWN);
    else
        json_put_integer(json, change->subject == SUBJECT_REGION ? "calls" : "count",
                         amount->count);
    if (change->subject <= SUBJECT_REGION)
        json_put_breakdown(json, "time", &amount->time);
    else
        json_put_integer(json, "total_ns", amount->ns);
    if (change->subject == SUBJECT_RUN && comparison_has_paths(comparison))
        json_put_breakdown(json, "critical_path",
                           &comparison->changes.items[CRITICAL_PATH].typical[side].time);
    json_put_integer(json, "compared_ns", amount->ns);
    json_close(json, '}');
}

static void write_names(struct json_writer *json, const struct comparison *comparison,
                        const struct change *change)
{
    if (change->parent != WHOLE_RUN)
        write_names(json, comparison, &comparison->changes.items[change->parent]);
    json_put_text(json, NULL, change->name);
}

static void write_change(struct json_writer *json, const char *key,
                         const struct comparison *comparison, int64_t index)
{
    const struct change *change = &comparison->changes.items[index];
    struct sentence name = {0};
    say_name(&name, change);
    json_end_line(json);
    json_open(json, key, '{');
    if (change->subject == SUBJECT_REGION) {
        json_open(json, "path", '[');
        write_names(json, comparison, change);
        json_close(json, ']');
    } else if (change->subject == SUBJECT_LOCK) {
        json_put_text(json, "lock", name.text);
    } else if (change->subject == SUBJECT_BOTTLENECK) {
        json_put_text(json, "text", name.text);
        json_put_text(json, "state", state_styles[change->state].name);
        json_put_text(json, "cause",
                      change->cause < CAUSE_COUNT ? cause_types[change->cause].name : NULL);
        json_put_text(json, "function", change->function);
        json_put_text(json, "call", change->name);
        json_put_text(json, "object", change->object ? change->object->name : NULL);
        json_put_text(json, "calls_of", change->counted ? change->counted->name : NULL);
    }

    json_put_text(json, "verdict", verdict_names[change->verdict]);
    json_put_boolean(json, "fails", change->fails);
    for (int side = 0; side < SIDE_COUNT; side++)
        write_side(json, comparison, change, side);
    json_put_integer(json, "change_ns", change->rise_ns);
    json_put_real(json, "change_percent", change->percent, PERCENT_DIGITS);
    json_put_integer(json, "noise_ns", change->noise_ns);

    struct sentence why = {0};
    say_why(&why, change);
    json_put_text(json, "why", why.length ? why.text : NULL);
    json_close(json, '}');
}

static void write_changes(struct json_writer *json, const char *key,
                          const struct comparison *comparison, enum subject subject)
{
    json_end_line(json);
    json_open(json, key, '[');
    for (int64_t i = WHOLE_RUN; known(i); i = change_after(comparison, i)) {
        if (comparison->changes.items[i].subject == subject)
            write_change(json, NULL, comparison, i);
    }
    json_close(json, ']');
}

static void write_bottlenecks(struct json_writer *json, const struct comparison *comparison)
{
    json_end_line(json);
    json_open(json, "bottlenecks", '[');
    FOR_EACH(index, &comparison->bottlenecks)
        write_change(json, NULL, comparison, *index);
    json_close(json, ']');
}

/* For the page's flame graph: source, parent, name, and its own time in a run of each side. */
static void write_frames(struct json_writer *json, const struct comparison *comparison)
{
    json_end_line(json);
    json_open(json, "frames", '[');
    FOR_EACH(frame, &comparison->frames) {
        struct sentence doing = {0};
        if (!frame->name) {
            say(&doing, "[");
            say_doing(&doing, frame->state, frame->cause);
            say(&doing, "]");
        }
        bool left_out = frame->source == STACKS_OF_SAMPLES ? comparison->unsampled
                                                           : !comparison_has_paths(comparison);
        left_out |= frame->state == STATE_READY && !comparison->counts_ready;

        json_open(json, NULL, '[');
        json_put_integer(json, NULL, frame->source);
        json_put_integer(json, NULL, frame->parent);
        json_put_text(json, NULL, frame->name ? frame->name : doing.text);
        for (int side = 0; side < SIDE_COUNT; side++)
            json_put_integer(json, NULL,
                             left_out ? 0
                                      : frame->own_ns[side] / (int64_t)comparison->run_count[side]);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void write_sentences(struct json_writer *json, const struct comparison *comparison)
{
    json_end_line(json);
    json_open(json, "findings", '[');
    FOR_EACH(finding, &comparison->findings) {
        struct sentence line = {0};
        say_finding(&line, comparison, *finding);
        json_end_line(json);
        json_put_text(json, NULL, line.text);
    }
    json_close(json, ']');

    struct profile notes = {0};
    diff_warn(comparison, &notes);
    json_end_line(json);
    json_open(json, "warnings", '[');
    FOR_EACH(warning, &notes.warnings)
        json_put_text(json, NULL, warning->text);
    json_close(json, ']');
    profile_free(&notes);
}

int diff_write_json(const struct comparison *comparison, struct json_writer *json,
                    struct error *error)
{
    json_open(json, NULL, '{');
    json_put_integer(json, "schema", DIFF_SCHEMA);
    for (int side = 0; side < SIDE_COUNT; side++) {
        json_open(json, side_names[side], '{');
        json_put_text(json, "path", comparison->paths[side]);
        json_put_integer(json, "runs", (int64_t)comparison->run_count[side]);
        json_close(json, '}');
    }

    json_put_real(json, "fail_over_percent", comparison->fail_over_percent, PERCENT_DIGITS);
    json_put_boolean(json, "failed", comparison->failures);
    write_sentences(json, comparison);
    write_change(json, "run", comparison, WHOLE_RUN);
    write_changes(json, "regions", comparison, SUBJECT_REGION);
    write_changes(json, "locks", comparison, SUBJECT_LOCK);
    write_bottlenecks(json, comparison);
    if (json->in_html)
        write_frames(json, comparison);
    json_close(json, '}');
    fputc('\n', json->stream);
    return json->out_of_memory ? FAIL(error, ENOMEM, "out of memory while writing JSON") : 0;
}

int render_diff_json(const struct comparison *comparison, const struct view *view, FILE *stream,
                     struct error *error)
{
    (void)view;
    return diff_write_json(comparison, &(struct json_writer){stream}, error);
}
