/*
 * Each list is written as its field names and then rows of bare values, which is a third the size
 * of objects. Regions are summed as in the text report, and references lead to those sums.
 */
#include "render/formats/html_data.h"

#include "analysis/flame.h"
#include "analysis/job/job.h"
#include "analysis/wall/bottlenecks.h"
#include "render/formats/json_writer.h"
#include "render/text/page.h"
#include "render/text/sections/bottlenecks.h"

#include <errno.h>
#include <string.h>

enum {
    REAL_DIGITS = 6
};

struct writer {
    const struct profile *profile;
    const struct groups *groups;
    struct json_writer json;
};

static void put_breakdown(struct json_writer *json, const char *key, const struct breakdown *time)
{
    json_open(json, key, '[');
    json_put_integer(json, NULL, time->wall_ns);
    for (int state = 0; state < STATE_COUNT; state++)
        json_put_integer(json, NULL, time->state_ns[state]);
    json_close(json, ']');
}

static void put_histogram(struct json_writer *json, const struct histogram *histogram)
{
    json_open(json, NULL, '[');
    for (uint32_t i = 0; i < histogram->count; i++) {
        json_put_integer(json, NULL, histogram->points[i].ns);
        json_put_integer(json, NULL, histogram->points[i].count);
    }
    json_close(json, ']');
}

static void put_stack(struct writer *writer, int64_t stack)
{
    char *lines = known(stack) ? stack_lines(writer->profile, stack, true) : NULL;
    json_put_text(&writer->json, NULL, lines);
    free(lines);
}

static void put_record(struct writer *writer, const void *record, const struct field *fields)
{
    struct json_writer *json = &writer->json;
    bool is_sum = fields == region_fields; /* Its parent is one too. */
    json_open(json, NULL, '[');
    for (const struct field *field = fields; *field->name; field++) {
        if (field->type == FIELD_TEXT || field->type == FIELD_LINES)
            json_put_text(json, NULL, FIELD_IN(record, field, const char *));
        else if (field->flags & FIELD_CALL_SITES)
            put_stack(writer, FIELD_IN(record, field, int64_t));
        else if (field->type == FIELD_BREAKDOWN)
            put_breakdown(json, NULL, &FIELD_IN(record, field, struct breakdown));
        else if (field->type == FIELD_HISTOGRAM)
            put_histogram(json, &FIELD_IN(record, field, struct histogram));
        else if (field->type == FIELD_REAL)
            json_put_real(json, NULL, FIELD_IN(record, field, double), REAL_DIGITS);
        else if (field->type == FIELD_REFERENCE && field->target == LIST_regions && !is_sum &&
                 !field_is_null(record, field))
            json_put_integer(json, NULL,
                             writer->groups->region_group_of[FIELD_IN(record, field, int64_t)]);
        else
            json_put_integer(json, NULL, FIELD_IN(record, field, int64_t));
    }
    json_close(json, ']');
}

/* Its records and close_list follow. */
static void open_list(struct writer *writer, const char *name, const struct field *fields)
{
    json_end_line(&writer->json);
    json_open(&writer->json, name, '[');
    json_open(&writer->json, NULL, '[');
    for (const struct field *field = fields; *field->name; field++)
        json_put_text(&writer->json, NULL, field->name);
    json_close(&writer->json, ']');
}

/* A list of values or objects that need no unpacking, which has null in place of field names. */
static void open_column(struct writer *writer, const char *name)
{
    json_end_line(&writer->json);
    json_open(&writer->json, name, '[');
    json_put_integer(&writer->json, NULL, UNKNOWN);
}

static void close_list(struct writer *writer)
{
    json_close(&writer->json, ']');
}

static void put_records(struct writer *writer, const char *name, const struct field *fields,
                        const void *records, size_t count, size_t size)
{
    open_list(writer, name, fields);
    for (size_t i = 0; i < count; i++)
        put_record(writer, (const char *)records + i * size, fields);
    close_list(writer);
}

#define PUT_ARRAY(writer, name, fields, array) \
    put_records(writer, name, fields, (array).items, (array).count, sizeof(*(array).items))

static void put_thread_groups(struct writer *writer)
{
    struct json_writer *json = &writer->json;
    open_column(writer, "thread_groups");
    FOR_EACH(group, &writer->groups->threads) {
        json_open(json, NULL, '{');
        json_put_integer(json, "program", group->program);
        json_put_text(json, "name", threads_label(writer->groups, group, false).text);
        json_put_text(json, "label", thread_group_label(writer->groups, group));
        json_put_integer(json, "count", group->count);
        json_put_boolean(json, "estimated", group->estimated);
        put_breakdown(json, "time", &group->time);
        json_close(json, '}');
    }
    close_list(writer);
}

/* Each thread's part in each summed region. */
static void put_shares(struct writer *writer)
{
    struct row {
        int64_t region;
        int64_t thread;
        struct breakdown time;
    };
    static const struct field fields[] = {FIELD(row, region, REFERENCE, 0, LIST_regions),
                                          FIELD(row, thread, INTEGER),
                                          FIELD(row, time, BREAKDOWN),
                                          {""}};
    open_list(writer, "shares", fields);
    for (size_t i = 0; i < writer->profile->regions.count; i++) {
        const struct region *region = &writer->profile->regions.items[i];
        if (!region_is_unused(region))
            put_record(writer, &(struct row){(int64_t)i, region->thread, region->time}, fields);
    }
    close_list(writer);
}

static void put_groups(struct writer *writer)
{
    static const struct field program_fields[] = {
        FIELD(program_group, name, TEXT), FIELD(program_group, time, BREAKDOWN), {""}};
    PUT_ARRAY(writer, "programs", program_fields, writer->groups->programs);
    PUT_ARRAY(writer, "regions", region_fields, writer->groups->regions);
    put_thread_groups(writer);
    put_shares(writer);
}

static void put_flame(struct writer *writer, const char *name, enum flame_source source)
{
    static const struct field fields[] = {FIELD(flame_frame, parent, INTEGER),
                                          FIELD(flame_frame, name, TEXT),
                                          FIELD(flame_frame, own, BREAKDOWN),
                                          {""}};
    struct flame flame = {0};
    writer->json.out_of_memory |= !flame_build(&flame, writer->groups, source);
    PUT_ARRAY(writer, name, fields, flame.frames);
    flame_free(&flame);
}

/* The page filters and inverts samples, so it gets them with their stacks and not as a tree. */
static void put_samples(struct writer *writer)
{
    static const struct field wall_fields[] = {
        FIELD(wall_sample, thread, INTEGER),
        FIELD(wall_sample, state, TEXT),
        FIELD(wall_sample, cause, TEXT),
        FIELD(wall_sample, object, TEXT),
        FIELD(wall_sample, stack, INTEGER),
        FIELD(wall_sample, region, REFERENCE, 0, LIST_regions),
        FIELD(wall_sample, idle, BOOLEAN),
        FIELD(wall_sample, count, INTEGER),
        FIELD(wall_sample, wall_ns, INTEGER),
        FIELD(wall_sample, critical_ns, INTEGER),
        {""}};
    static const struct field cpu_fields[] = {FIELD(sample, process, INTEGER),
                                              FIELD(sample, tid, INTEGER),
                                              FIELD(sample, stack, INTEGER),
                                              FIELD(sample, caller, TEXT),
                                              FIELD(sample, count, INTEGER),
                                              FIELD(sample, cpu_ns, INTEGER),
                                              {""}};
    PUT_ARRAY(writer, "wall_samples", wall_fields, writer->profile->wall_samples);
    PUT_ARRAY(writer, "samples", cpu_fields, writer->profile->samples);
}

/* What the analysis knows of other lists' records, row for row. */
static void put_columns(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    open_column(writer, "group_of_thread");
    for (size_t i = 0; i < profile->threads.count; i++)
        json_put_integer(&writer->json, NULL, writer->groups->thread_group_of[i]);
    close_list(writer);

    int64_t *lines = bottlenecks_of_samples(profile);
    writer->json.out_of_memory |= !lines;
    open_column(writer, "bottleneck_of_sample");
    for (size_t i = 0; lines && i < profile->wall_samples.count; i++)
        json_put_integer(&writer->json, NULL, lines[i]);
    close_list(writer);
    free(lines);
}

/* Beside bottlenecks, row for row. */
static void put_bottleneck_words(struct writer *writer)
{
    struct json_writer *json = &writer->json;
    open_column(writer, "bottleneck_words");
    FOR_EACH(line, &writer->profile->bottlenecks) {
        struct sentence what = {0};
        struct sentence who = {0};
        say_what_and_where(&what, writer->profile, line);
        say(&who, "by ");
        say_by_whom(&who, writer->profile, line);

        json_open(json, NULL, '{');
        json_put_text(json, "what", what.text);
        json_put_text(json, "who", who.text);
        json_close(json, '}');
    }
    close_list(writer);
}

static void put_view(struct writer *writer, const struct view *view)
{
    static const struct field fields[] = {FIELD(filter, region, TEXT),
                                          FIELD(filter, thread, TEXT),
                                          FIELD(filter, depth, INTEGER),
                                          FIELD(filter, state, TEXT),
                                          FIELD(filter, cause, TEXT),
                                          FIELD(filter, function, TEXT),
                                          {""}};
    put_records(writer, "filters", fields, view->filter, view->filter != NULL, 0);
    json_put_integer(&writer->json, "shows_idle", view_shows_idle(view, writer->profile));
}

/* In the text report's own words, unwrapped. */
static void put_collection_summary(struct writer *writer)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    const struct view *plain = &(struct view){0};
    struct page page = PAGE_OF(writer->profile, plain, stream);
    if (stream)
        print_collections(&page);
    writer->json.out_of_memory |= !stream || fclose(stream) != 0 || page.out_of_memory;
    json_put_text(&writer->json, "collection_summary", text);
    free(text);
}

static void put_losses(struct writer *writer, const struct groups *groups,
                       const struct filter *filter)
{
    struct json_writer *json = &writer->json;
    struct losses losses = {groups, filter};
    json->out_of_memory |= !losses_find(&losses);
    open_column(writer, "losses");
    FOR_EACH(loss, &losses) {
        struct sentence line = {0};
        say_loss(&line, groups->profile, loss);

        json_open(json, NULL, '{');
        json_put_integer(json, "ns", loss->ns);
        json_put_text(json, "state", state_styles[loss->state].name);
        json_put_text(json, "text", line.text);
        json_close(json, '}');
    }
    close_list(writer);
}

/* Beside meter_entries, row for row. */
static void put_meter_levels(struct writer *writer)
{
    static const struct field fields[] = {
        FIELD(meter_reading, level, REAL), FIELD(meter_reading, coverage, REAL), {""}};
    open_list(writer, "meter_entry_levels", fields);
    FOR_EACH(entry, &writer->profile->meter_entries) {
        struct meter_reading reading = meter_read(entry);
        put_record(writer, &reading, fields);
    }
    close_list(writer);
}

static void put_meter_steps(struct writer *writer)
{
    struct row {
        int64_t entry;
        int64_t start_ns;
        int64_t end_ns;
        double level;
    };
    static const struct field fields[] = {FIELD(row, entry, INTEGER),
                                          FIELD(row, start_ns, INTEGER),
                                          FIELD(row, end_ns, INTEGER),
                                          FIELD(row, level, REAL),
                                          {""}};
    open_list(writer, "meter_step_levels", fields);
    FOR_EACH(step, &writer->profile->meter_steps) {
        double level = meter_step_level(&writer->profile->meter_entries.items[step->entry], step);
        put_record(writer, &(struct row){step->entry, step->start_ns, step->end_ns, level}, fields);
    }
    close_list(writer);
}

static void put_mpi_sites(struct writer *writer)
{
    mpi_sites sites = {0};
    writer->json.out_of_memory |= !mpi_sites_sum(&sites, writer->profile);
    PUT_ARRAY(writer, "mpi_sites", mpi_call_fields, sites);
    ARRAY_FREE(&sites);
}

static void put_lists(struct writer *writer)
{
    /* The page has these as sums, or with fewer fields. */
    static const bool left_out[LIST_COUNT] = {
        [LIST_mpi_calls] = true,        [LIST_regions] = true, [LIST_rank_regions] = true,
        [LIST_meter_steps] = true,      [LIST_samples] = true, [LIST_wall_samples] = true,
        [LIST_unselected_times] = true,
    };
    for (int list = 0; list < LIST_COUNT; list++) {
        const struct list_type *type = &list_types[list];
        size_t count = profile_count(writer->profile, list);
        if (!left_out[list])
            put_records(writer, type->name, type->fields,
                        count ? profile_record(writer->profile, list, 0) : NULL, count,
                        type->record_size);
    }
}

int render_html_data(const struct profile *profile, const struct view *view, FILE *stream,
                     struct error *error)
{
    struct groups groups;
    struct groups whole = {0};
    struct writer writer = {profile, &groups, {stream, .in_html = true}};
    bool built = groups_build(&groups, profile, false) &&
                 (!view->unfiltered || groups_build(&whole, view->unfiltered, false));
    if (built) {
        json_open(&writer.json, NULL, '{');
        put_losses(&writer, view->unfiltered ? &whole : &groups, view->filter);
        put_groups(&writer);
        put_flame(&writer, "region_frames", FLAME_REGIONS);
        put_flame(&writer, "lock_frames", FLAME_LOCKS);
        put_samples(&writer);
        put_columns(&writer);
        put_bottleneck_words(&writer);
        put_view(&writer, view);
        put_collection_summary(&writer);
        put_meter_levels(&writer);
        put_meter_steps(&writer);
        put_mpi_sites(&writer);
        put_lists(&writer);
        json_close(&writer.json, '}');
    }
    groups_free(&groups);
    groups_free(&whole);
    return built && !writer.json.out_of_memory
               ? 0
               : FAIL(error, ENOMEM, "out of memory while writing the page");
}
