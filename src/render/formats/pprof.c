/*
 * pprof's profile.proto, gzipped. Protocol buffers let a message's fields come in any order, so
 * strings and functions are written when they are first needed and nothing is held back.
 */
#include "render/formats/formats.h"

#include "analysis/flame.h"
#include "base/hash.h"

#include <errno.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    ANY_ID = 1,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    ZLIB_MEMORY_LEVEL = 8,
    FLUSH_BYTES = 64 << 10,
    ONLY_MAPPING = 1,
};

/* What a sample type takes of a frame: one of the states, or one of these. */
enum {
    TAKE_WALL = STATE_COUNT,
    TAKE_COUNT
};

struct sample_type {
    const char *name;
    enum flame_source source;
    int take;
};

#define STATE_TYPE(identifier, name, ...) {#name, FLAME_REGIONS, STATE_##identifier},
/* Those of samples and locks have the names that Go's own profiles use. */
static const struct sample_type sample_types[] = {
    {"wall", FLAME_REGIONS, TAKE_WALL},      STATES(STATE_TYPE){"calls", FLAME_REGIONS, TAKE_COUNT},
    {"cpu", FLAME_SAMPLES, TAKE_WALL},       {"samples", FLAME_SAMPLES, TAKE_COUNT},
    {"delay", FLAME_LOCKS, TAKE_WALL},       {"contentions", FLAME_LOCKS, TAKE_COUNT},
    {"sampled_wall", FLAME_WALL, TAKE_WALL},
};

struct message {
    unsigned char *items;
    size_t count;
    size_t capacity;
    bool failed;
};

struct writer {
    FILE *stream;
    z_stream gzip;
    struct message profile; /* What has not been compressed yet. */
    struct message record;
    struct message list;
    struct map locations; /* By name and line. */
    struct map labels;    /* Their strings, by address. */
    int64_t strings;
    bool wall_is_sampled; /* With no regions to divide it, wall time is by function. */
    bool measured[COUNT_OF(sample_types)];
};

static void put_byte(struct message *message, unsigned char byte)
{
    unsigned char *place = ARRAY_PUSH(message);
    if (place)
        *place = byte;
    message->failed |= !place;
}

static void put_varint(struct message *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(message, value | 0x80);
    put_byte(message, value);
}

static void put_number(struct message *message, int field, int64_t value)
{
    put_varint(message, field << 3 | WIRE_NUMBER);
    put_varint(message, value);
}

static void put_bytes(struct message *message, int field, const void *bytes, size_t size)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, size);
    for (size_t i = 0; i < size; i++)
        put_byte(message, ((const unsigned char *)bytes)[i]);
}

/* Empties `inner` for its next use. */
static void put_message(struct message *message, int field, struct message *inner)
{
    put_bytes(message, field, inner->items, inner->count);
    message->failed |= inner->failed;
    inner->count = 0;
}

static void compress_pending(struct writer *writer, int flush)
{
    unsigned char bytes[BUFSIZ];
    writer->gzip.next_in = writer->profile.items;
    writer->gzip.avail_in = writer->profile.count;
    do {
        writer->gzip.next_out = bytes;
        writer->gzip.avail_out = sizeof(bytes);
        deflate(&writer->gzip, flush);
        fwrite(bytes, 1, sizeof(bytes) - writer->gzip.avail_out, writer->stream);
    } while (!writer->gzip.avail_out);
    writer->profile.count = 0;
}

static int64_t add_string(struct writer *writer, const char *text)
{
    put_bytes(&writer->profile, PROFILE_STRING, text, strlen(text));
    return writer->strings++;
}

static int64_t *location_of(struct writer *writer, const struct flame_frame *frame)
{
    return map_at(&writer->locations, (uintptr_t)frame->name,
                  hash_pair((uintptr_t)frame->file, frame->line));
}

/* A frame's name, function and location share one number. Readers join equal functions. */
static void add_location(struct writer *writer, const struct flame_frame *frame)
{
    int64_t *id = location_of(writer, frame);
    writer->profile.failed |= !id;
    if (!id || known(*id))
        return;
    *id = add_string(writer, frame->name);
    put_number(&writer->record, ANY_ID, *id);
    put_number(&writer->record, FUNCTION_NAME, *id);
    if (frame->file) {
        put_number(&writer->record, FUNCTION_FILE, add_string(writer, frame->file));
        put_number(&writer->list, LINE_NUMBER, frame->line);
    }
    put_message(&writer->profile, PROFILE_FUNCTION, &writer->record);
    put_number(&writer->record, ANY_ID, *id);
    put_number(&writer->record, LOCATION_MAPPING, ONLY_MAPPING);
    put_number(&writer->list, LINE_FUNCTION, *id);
    put_message(&writer->record, LOCATION_LINE, &writer->list);
    put_message(&writer->profile, PROFILE_LOCATION, &writer->record);
}

static enum flame_source source_of(const struct writer *writer, const struct sample_type *type)
{
    bool is_wall_time = type->source == FLAME_REGIONS && type->take != TAKE_COUNT;
    return is_wall_time && writer->wall_is_sampled ? FLAME_WALL : type->source;
}

static int64_t value_of(const struct sample_type *type, const struct flame_frame *frame)
{
    if (type->take == TAKE_COUNT)
        return frame->count;
    return type->take == TAKE_WALL ? frame->own.wall_ns : frame->own.state_ns[type->take];
}

static int64_t label_string(struct writer *writer, const char *text)
{
    int64_t *id = map_at(&writer->labels, (uintptr_t)text, 0);
    writer->profile.failed |= !id;
    if (id && !known(*id))
        *id = add_string(writer, text);
    return id ? *id : 0;
}

static void put_label(struct writer *writer, const char *key, const char *text)
{
    if (!text)
        return;
    put_number(&writer->list, LABEL_KEY, label_string(writer, key));
    put_number(&writer->list, LABEL_TEXT, label_string(writer, text));
    put_message(&writer->record, SAMPLE_LABEL, &writer->list);
}

static bool is_wait(const struct flame_frame *frame)
{
    return frame->cause || frame->object;
}

/* A wait is a label and no location, so that the function that waited has the time as its own. */
static void add_sample(struct writer *writer, const struct flame *flame, enum flame_source source,
                       const struct flame_frame *frame, const struct flame_frame *amounts,
                       const char *state)
{
    const struct flame_frame *frames = flame->frames.items;
    if (amounts->own.wall_ns <= 0 && amounts->count <= 0)
        return;

    for (int64_t at = is_wait(frame) ? frame->parent : frame - frames; known(at);
         at = frames[at].parent) {
        const int64_t *location = location_of(writer, &frames[at]);
        put_varint(&writer->list, location ? *location : 0);
    }
    put_message(&writer->record, SAMPLE_LOCATIONS, &writer->list);

    for (size_t i = 0; i < COUNT_OF(sample_types); i++) {
        const struct sample_type *type = &sample_types[i];
        if (writer->measured[i])
            put_varint(&writer->list, source_of(writer, type) == source
                                          ? known_or(value_of(type, amounts), 0)
                                          : 0);
    }
    put_message(&writer->record, SAMPLE_VALUES, &writer->list);

    put_label(writer, "state", state);
    put_label(writer, "cause", frame->cause);
    put_label(writer, "object", frame->object);
    put_message(&writer->profile, PROFILE_SAMPLE, &writer->record);
    if (writer->profile.count >= FLUSH_BYTES)
        compress_pending(writer, Z_NO_FLUSH);
}

static void add_frame(struct writer *writer, const struct flame *flame, enum flame_source source,
                      const struct flame_frame *frame)
{
    if (!is_wait(frame))
        add_location(writer, frame);
    if (source != FLAME_WALL)
        add_sample(writer, flame, source, frame, frame, NULL);

    for (int state = 0; source == FLAME_WALL && state < STATE_COUNT; state++) {
        struct flame_frame part = {0};
        part.own.wall_ns = part.own.state_ns[state] = breakdown_part(&frame->own, state);
        add_sample(writer, flame, source, frame, &part, state_styles[state].name);
    }
}

/* pprof has no null, so what was not measured gets no sample type. */
static void add_sample_types(struct writer *writer, const struct flame *flames,
                             const struct groups *groups, enum flame_source usual)
{
    for (size_t i = 0; i < COUNT_OF(sample_types); i++) {
        const struct sample_type *type = &sample_types[i];
        bool is_default = type->source == usual && type->take == TAKE_WALL;
        writer->measured[i] = is_default;
        FOR_EACH(frame, &flames[source_of(writer, type)].frames)
            writer->measured[i] |= known(value_of(type, frame));
        if (type->take < STATE_COUNT) /* Even if no sample fell in it. */
            writer->measured[i] |= known(groups->time.state_ns[type->take]);
        if (!writer->measured[i])
            continue;
        int64_t name = add_string(writer, type->name);
        put_number(&writer->record, TYPE_NAME, name);
        put_number(&writer->record, TYPE_UNIT,
                   add_string(writer, type->take == TAKE_COUNT ? "count" : "nanoseconds"));
        put_message(&writer->profile, PROFILE_SAMPLE_TYPE, &writer->record);
        if (is_default)
            put_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, name);
    }
}

static void write_profile(struct writer *writer, const struct groups *groups,
                          const struct flame *flames, enum flame_source usual)
{
    add_string(writer, "");
    add_sample_types(writer, flames, groups, usual);
    put_number(&writer->profile, PROFILE_TIME_NANOS,
               known_or(profile_started_unix_ns(groups->profile), 0));
    put_number(&writer->profile, PROFILE_DURATION_NANOS, known_or(groups->elapsed_ns, 0));
    /* Says that names are final, or pprof would look for a binary. */
    put_number(&writer->record, ANY_ID, ONLY_MAPPING);
    put_number(&writer->record, MAPPING_HAS_FUNCTIONS, true);
    put_message(&writer->profile, PROFILE_MAPPING, &writer->record);
    for (int source = 0; source < FLAME_SOURCE_COUNT; source++) {
        FOR_EACH(frame, &flames[source].frames)
            add_frame(writer, &flames[source], source, frame);
    }
    compress_pending(writer, Z_FINISH);
}

int render_pprof(const struct profile *profile, const struct view *view, FILE *stream,
                 struct error *error)
{
    struct groups groups;
    struct flame flames[FLAME_SOURCE_COUNT] = {0};
    struct writer writer = {.stream = stream,
                            .wall_is_sampled =
                                profile_has_wall_samples(profile) && !profile->regions.count};
    bool ready = groups_build(&groups, profile, view->each_thread);
    for (int source = 0; source < FLAME_SOURCE_COUNT; source++) {
        flames[source].by_line = true;
        flames[source].with_idle = view_shows_idle(view, profile);
        if (source != FLAME_REGIONS || !writer.wall_is_sampled)
            ready = ready && flame_build(&flames[source], &groups, source);
    }
    ready = ready && deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                  ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    if (ready) {
        write_profile(&writer, &groups, flames, flame_usual_source(profile, view->selects_samples));
        deflateEnd(&writer.gzip);
    }
    ARRAY_FREE(&writer.profile);
    ARRAY_FREE(&writer.record);
    ARRAY_FREE(&writer.list);
    map_free(&writer.locations);
    map_free(&writer.labels);
    for (int source = 0; source < FLAME_SOURCE_COUNT; source++)
        flame_free(&flames[source]);
    groups_free(&groups);
    return ready && !writer.profile.failed
               ? 0
               : FAIL(error, ENOMEM, "out of memory while writing pprof");
}
