#include "render/formats/diff.h"

#include "render/formats/json_texts.h"
#include "render/formats/json_value.h"

#include <errno.h>
#include <math.h>

struct writer {
    const struct comparison *comparison;
    FILE *stream;
    struct json_texts texts;
};

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

static const char *quoted(struct writer *writer, const char *text)
{
    return json_texts_quote(&writer->texts, text);
}

static void write_value(struct writer *writer, const char *key, json_t *value)
{
    fprintf(writer->stream, ",\"%s\":", key);
    writer->texts.out_of_memory |= !value;
    json_dumpf(value, writer->stream, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(value);
}

static json_t *json_of_percent(double percent)
{
    return isfinite(percent) ? json_real(percent) : json_null();
}

static json_t *json_of_side(const struct change *change, enum side side)
{
    const struct amount *amount = &change->typical[side];
    if (change->subject == SUBJECT_LOCK)
        return json_pack("{sIsI}", "count", (json_int_t)amount->count, "total_ns",
                         (json_int_t)amount->ns);
    if (!change->runs[side].count)
        return json_null();
    bool is_run = change->subject == SUBJECT_RUN;
    return json_pack("{sIso}", is_run ? "elapsed_ns" : "calls",
                     (json_int_t)(is_run ? amount->ns : amount->count), "time",
                     json_of_breakdown(&amount->time));
}

static void write_path(struct writer *writer, const struct change *change)
{
    if (change->parent != WHOLE_RUN) {
        write_path(writer, &writer->comparison->changes.items[change->parent]);
        fputc(',', writer->stream);
    }
    fputs(quoted(writer, change->name), writer->stream);
}

static void write_change(struct writer *writer, const struct change *change)
{
    fputs("\n{", writer->stream);
    if (change->subject == SUBJECT_REGION) {
        fputs("\"path\":[", writer->stream);
        write_path(writer, change);
        fputs("],", writer->stream);
    } else if (change->subject == SUBJECT_LOCK) {
        fprintf(writer->stream, "\"lock\":%s,", quoted(writer, change->name));
    }
    fprintf(writer->stream, "\"verdict\":\"%s\"", verdict_names[change->verdict]);
    write_value(writer, "fails", json_boolean(change->fails));
    for (int side = 0; side < SIDE_COUNT; side++)
        write_value(writer, side_names[side], json_of_side(change, side));
    write_value(writer, "change_ns", json_of_integer(change->rise_ns));
    write_value(writer, "change_percent", json_of_percent(change->percent));
    write_value(writer, "noise_ns", json_of_integer(change->noise_ns));
    fprintf(writer->stream, ",\"why\":%s}", quoted(writer, change->why));
}

static void write_changes(struct writer *writer, const char *key, enum subject subject)
{
    const char *separator = "";
    fprintf(writer->stream, ",\n\"%s\":[", key);
    for (int64_t i = WHOLE_RUN; known(i); i = change_after(writer->comparison, i)) {
        if (writer->comparison->changes.items[i].subject != subject)
            continue;
        fputs(separator, writer->stream);
        write_change(writer, &writer->comparison->changes.items[i]);
        separator = ",";
    }
    fputc(']', writer->stream);
}

int render_diff_json(const struct comparison *comparison, const struct view *view, FILE *stream,
                     struct error *error)
{
    (void)view;
    struct writer writer = {comparison, stream};
    fputs("{\"schema\":1", stream);
    for (int side = 0; side < SIDE_COUNT; side++)
        fprintf(stream, ",\"%s\":{\"path\":%s,\"runs\":%zu}", side_names[side],
                quoted(&writer, comparison->paths[side]), comparison->run_count[side]);
    write_value(&writer, "fail_over_percent", json_of_percent(comparison->fail_over_percent));
    write_value(&writer, "failed", json_boolean(comparison->failures));
    fputs(",\n\"findings\":[", stream);
    for (size_t i = 0; i < comparison->findings.count; i++)
        fprintf(stream, "%s\n%s", i ? "," : "",
                quoted(&writer, comparison->changes.items[comparison->findings.items[i]].sentence));
    fputs("],\n\"run\":", stream);
    write_change(&writer, &comparison->changes.items[WHOLE_RUN]);
    write_changes(&writer, "regions", SUBJECT_REGION);
    write_changes(&writer, "locks", SUBJECT_LOCK);
    fputs(",\n\"warnings\":[", stream);
    for (size_t i = 0; i < comparison->notes.warnings.count; i++)
        fprintf(stream, "%s%s", i ? "," : "",
                quoted(&writer, comparison->notes.warnings.items[i].text));
    fputs("]}\n", stream);
    return json_texts_free(&writer.texts) ? 0
                                          : FAIL(error, ENOMEM, "out of memory while writing JSON");
}
