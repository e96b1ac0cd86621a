#include "model/profile.h"

#include "linux/task.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

static struct any_array *list_of(const struct profile *profile, enum list list)
{
    return (struct any_array *)((const char *)profile + list_types[list].offset);
}

void profile_free(struct profile *profile)
{
    for (int list = 0; list < LIST_COUNT; list++)
        free(list_of(profile, list)->items);
    pool_free(&profile->pool);
    map_free(&profile->frame_index);
    map_free(&profile->stack_index);
    *profile = (struct profile){0};
}

void *profile_add(struct profile *profile, enum list list)
{
    void *record = array_push(list_of(profile, list), list_types[list].record_size);
    if (record)
        record_clear(list, record);
    else
        profile->out_of_memory = true;
    return record;
}

void *profile_calloc(struct profile *profile, size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    profile->out_of_memory |= !memory;
    return memory;
}

size_t profile_count(const struct profile *profile, enum list list)
{
    return list_of(profile, list)->count;
}

void *profile_record(const struct profile *profile, enum list list, size_t index)
{
    return list_of(profile, list)->items + index * list_types[list].record_size;
}

const char *profile_text_cut(struct profile *profile, const char *text, size_t limit)
{
    if (!text)
        return NULL;
    const char *copy = pool_intern(&profile->pool, text, limit);
    profile->out_of_memory |= !copy;
    return copy ? copy : "";
}

const char *profile_text(struct profile *profile, const char *text)
{
    return profile_text_cut(profile, text, SIZE_MAX);
}

static const char *format_text(struct profile *profile, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        profile->out_of_memory = true;
        return "";
    }
    const char *copy = profile_text(profile, text);
    free(text);
    return copy;
}

const char *profile_format(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_text(profile, format, arguments);
    va_end(arguments);
    return text;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_text(profile, format, arguments);
    va_end(arguments);
    FOR_EACH(warning, &profile->warnings) {
        if (warning->text == text)
            return;
    }
    struct warning *warning = PROFILE_ADD(profile, warnings);
    if (warning)
        warning->text = text;
}

void profile_drop(struct profile *profile, const char *what, int64_t count, const char *remedy)
{
    if (count <= 0)
        return;
    what = profile_text(profile, what);
    FOR_EACH(drop, &profile->drops) {
        if (drop->what == what) {
            drop->count = add_known(drop->count, count);
            return;
        }
    }
    struct drop *drop = PROFILE_ADD(profile, drops);
    if (drop)
        *drop = (struct drop){what, count, profile_text(profile, remedy)};
}

struct run *profile_add_run(struct profile *profile, const char *command, int64_t started_unix_ns)
{
    struct run *run = PROFILE_ADD(profile, runs);
    if (!run)
        return NULL;
    struct utsname system;
    if (uname(&system) == 0)
        run->host = profile_text(profile, system.nodename);
    run->cpus = task_allowed_cpus(0);
    run->command = profile_text(profile, command);
    run->version = profile_text(profile, SOJOURN_VERSION);
    run->started_unix_ns = started_unix_ns;
    return run;
}

int64_t profile_started_unix_ns(const struct profile *profile)
{
    int64_t earliest = UNKNOWN;
    FOR_EACH(run, &profile->runs) {
        if (known(run->started_unix_ns))
            earliest = min64(known_or(earliest, INT64_MAX), run->started_unix_ns);
    }
    return earliest;
}

int64_t profile_elapsed_ns(const struct profile *profile)
{
    int64_t elapsed_ns = UNKNOWN;
    FOR_EACH(run, &profile->runs)
        elapsed_ns = max64(elapsed_ns, run->elapsed_ns);
    return elapsed_ns;
}

size_t profile_region_path(const struct profile *profile, int64_t region,
                           const char *names[REGION_DEPTH_LIMIT])
{
    size_t first = REGION_DEPTH_LIMIT;
    for (; known(region) && first; region = profile->regions.items[region].parent)
        names[--first] = profile->regions.items[region].name;
    size_t depth = REGION_DEPTH_LIMIT - first;
    memmove((void *)names, (const void *)(names + first), depth * sizeof(*names));
    return depth;
}

char *profile_region_label(const struct profile *profile, int64_t region)
{
    const char *names[REGION_DEPTH_LIMIT];
    size_t depth = profile_region_path(profile, region, names);
    size_t size = 1;
    for (size_t i = 0; i < depth; i++)
        size += strlen(names[i]) + 1;
    char *label = calloc(size, 1);
    char *end = label;
    for (size_t i = 0; label && i < depth; i++)
        end = stpcpy(stpcpy(end, i ? "/" : ""), names[i]);
    return label;
}

static bool field_is_valid(const struct profile *profile, const void *record,
                           const struct field *field)
{
    if (field_is_null(record, field))
        return !(field->flags & (FIELD_OWNER | FIELD_REQUIRED));
    return field->type != FIELD_REFERENCE ||
           (size_t)FIELD_IN(record, field, int64_t) < profile_count(profile, field->target);
}

static int validate_region_tree(const struct profile *profile, struct error *error)
{
    uint16_t *depths = calloc(profile->regions.count + 1, sizeof(*depths));
    if (!depths)
        return FAIL(error, ENOMEM, "out of memory");
    int result = 0;
    for (size_t i = 0; result == 0 && i < profile->regions.count; i++) {
        const struct region *region = &profile->regions.items[i];
        if (!known(region->parent))
            continue;
        depths[i] = depths[region->parent] + 1;
        if ((size_t)region->parent >= i || depths[i] >= REGION_DEPTH_LIMIT ||
            profile->regions.items[region->parent].thread != region->thread)
            result = FAIL(error, EINVAL, "row %zu of regions has an impossible parent", i);
    }
    free(depths);
    return result;
}

int profile_validate(const struct profile *profile, struct error *error)
{
    for (int list = 0; list < LIST_COUNT; list++) {
        const struct list_type *type = &list_types[list];
        for (size_t i = 0; i < profile_count(profile, list); i++) {
            for (const struct field *field = type->fields; *field->name; field++) {
                if (!field_is_valid(profile, profile_record(profile, list, i), field))
                    return FAIL(error, EINVAL, "row %zu of %s has an impossible %s", i, type->name,
                                field->name);
            }
        }
    }

    for (int64_t i = 0; i < (int64_t)profile->stacks.count; i++) {
        if (stack_caller(profile, i) >= i)
            return FAIL(error, EINVAL, "row %zu of stacks has an impossible caller", (size_t)i);
    }
    return validate_region_tree(profile, error);
}
