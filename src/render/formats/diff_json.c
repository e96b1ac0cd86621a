#include "render/formats/diff.h"

#include "render/formats/json_writer.h"

#include <errno.h>

enum {
    DIFF_SCHEMA = 1,
    PERCENT_DIGITS = 6,
};

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

static void write_side(struct json_writer *json, const struct change *change, enum side side)
{
    const struct amount *amount = &change->typical[side];
    if (change->subject <= SUBJECT_REGION && !change->runs[side].count) {
        json_put_raw(json, side_names[side], "null");
        return;
    }
    json_open(json, side_names[side], '{');
    if (change->subject == SUBJECT_RUN)
        json_put_integer(json, "elapsed_ns", add_known(amount->ns, amount->ready_ns));
    else
        json_put_integer(json, change->subject == SUBJECT_REGION ? "calls" : "count",
                         amount->count);
    if (change->subject <= SUBJECT_REGION)
        json_put_breakdown(json, "time", &amount->time);
    else
        json_put_integer(json, "total_ns", amount->ns);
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
    json_end_line(json);
    json_open(json, key, '{');
    if (change->subject == SUBJECT_REGION) {
        json_open(json, "path", '[');
        write_names(json, comparison, change);
        json_close(json, ']');
    } else if (change->subject == SUBJECT_LOCK) {
        struct sentence name = {0};
        say_name(&name, change);
        json_put_text(json, "lock", name.text);
    }
    json_put_text(json, "verdict", verdict_names[change->verdict]);
    json_put_boolean(json, "fails", change->fails);
    for (int side = 0; side < SIDE_COUNT; side++)
        write_side(json, change, side);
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
