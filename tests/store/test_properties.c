/* Seeded random profiles, made from the schema, so that every list and field is covered. */
#include "support/unit.h"

#include "model/ops/merge.h"
#include "store/recording.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SEEDS = 20,
    FEW_RECORDS = 6,
    MANY_RECORDS = 200, /* In each list: too many for a recording that starts from the blank. */
};

static int64_t draw(int64_t below)
{
    return (random() << 31 | random()) % below;
}

static void fill_field(struct profile *profile, void *record, const struct field *field,
                       enum list list)
{
    if (!(field->flags & (FIELD_OWNER | FIELD_REQUIRED)) && draw(4) == 0)
        return;
    if (field->type == FIELD_REFERENCE) {
        int64_t earlier = (int64_t)profile_count(profile, field->target) - (field->target == list);
        if (earlier > 0)
            FIELD_IN(record, field, int64_t) = draw(earlier);
    } else if (field->type < FIELD_REFERENCE) {
        FIELD_IN(record, field, int64_t) =
            1 + draw(field->type == FIELD_BOOLEAN ? 1 : INT64_C(1) << 50);
    } else if (field->type == FIELD_REAL) {
        FIELD_IN(record, field, double) = (double)draw(1000000) / 7;
    } else if (field->type == FIELD_BREAKDOWN) {
        struct breakdown *time = &FIELD_IN(record, field, struct breakdown);
        time->wall_ns = draw(1000000);
        for (int state = 0; state < STATE_COUNT; state++)
            time->state_ns[state] = draw(3) ? draw(500000) - 1000 : UNKNOWN;
        breakdown_balance(time, STATE_RUN);
    } else if (field->type == FIELD_HISTOGRAM) {
        for (int64_t points = draw(30); points > 0; points--)
            histogram_add(&FIELD_IN(record, field, struct histogram), &profile->pool,
                          draw(INT64_C(2) << draw(40)), 1 + draw(INT64_C(1) << 40));
    } else {
        FIELD_IN(record, field, const char *) =
            profile_format(profile, "'\"\n\xff%ld", draw(INT64_C(1) << 40));
    }
}

/* Frames and stacks are interned, so no two may be equal. */
static void add_stack(struct profile *profile)
{
    struct frame frame;
    record_clear(LIST_frames, &frame);
    for (const struct field *field = frame_fields; *field->name; field++)
        fill_field(profile, &frame, field, LIST_frames);

    int64_t caller = draw((int64_t)profile->stacks.count + 1) - 1;
    profile_stack(profile, profile_frame(profile, &frame), caller < 0 ? UNKNOWN : caller);
}

static struct profile profile_of_size(unsigned seed, size_t records)
{
    struct profile profile = {0};
    srandom(seed);
    for (size_t i = 0; i < records; i++)
        add_stack(&profile);
    for (int list = 0; list < LIST_COUNT; list++) {
        for (size_t i = profile_count(&profile, list); i < records; i++) {
            void *record = profile_add(&profile, list);
            require(record);
            for (const struct field *field = list_types[list].fields; *field->name; field++)
                fill_field(&profile, record, field, list);
        }
    }
    FOR_EACH(region, &profile.regions) {
        if (known(region->parent))
            region->thread = profile.regions.items[region->parent].thread;
    }
    FOR_EACH(drop, &profile.drops)
        drop->count = 1;
    FOR_EACH(run, &profile.runs)
        run->started_unix_ns = draw(NS_PER_S);
    return profile;
}

static struct profile random_profile(unsigned seed)
{
    return profile_of_size(seed, FEW_RECORDS);
}

static void assert_same_field(const void *a, const void *b, const struct field *field)
{
    assert_int_equal(field_is_null(a, field), field_is_null(b, field));
    if (field_is_null(a, field))
        return;
    if (field->type == FIELD_TEXT || field->type == FIELD_LINES) {
        assert_string_equal(FIELD_IN(a, field, const char *), FIELD_IN(b, field, const char *));
    } else if (field->type == FIELD_HISTOGRAM) {
        struct histogram left = FIELD_IN(a, field, struct histogram);
        assert_int_equal(left.count, FIELD_IN(b, field, struct histogram).count);
        assert_memory_equal(left.points, FIELD_IN(b, field, struct histogram).points,
                            left.count * sizeof(*left.points));
    } else {
        assert_memory_equal(&FIELD_IN(a, field, char), &FIELD_IN(b, field, char),
                            field->type == FIELD_BREAKDOWN ? sizeof(struct breakdown)
                                                           : sizeof(int64_t));
    }
}

static void assert_same_and_free(struct profile *a, struct profile *b)
{
    for (int list = 0; list < LIST_COUNT; list++) {
        assert_int_equal(profile_count(a, list), profile_count(b, list));
        for (size_t i = 0; i < profile_count(a, list); i++) {
            for (const struct field *field = list_types[list].fields; *field->name; field++)
                assert_same_field(profile_record(a, list, i), profile_record(b, list, i), field);
        }
    }
    profile_free(a);
    profile_free(b);
}

TEST(save_then_load_is_identity)
{
    char path[PATH_MAX] = "/dev/shm/sojourn-test-XXXXXX";
    close(mkstemp(path));
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct profile saved = profile_of_size(seed, seed % 8 ? FEW_RECORDS : MANY_RECORDS);
        struct profile loaded = {0};
        struct error error;
        if (recording_save(&saved, &(struct destination){.path = path}, &error) < 0 ||
            recording_load(&loaded, path, &error) < 0)
            fail_msg("%s", error.message);
        assert_same_and_free(&saved, &loaded);
    }
    unlink(path);
}

static struct profile merged(struct profile first, struct profile second)
{
    profile_merge(&first, &second);
    profile_free(&second);
    return first;
}

TEST(merging_is_associative)
{
    for (unsigned seed = 1; seed < SEEDS; seed++) {
        struct profile left = merged(merged(random_profile(seed), random_profile(seed + 100)),
                                     random_profile(seed + 200));
        struct profile right = merged(
            random_profile(seed), merged(random_profile(seed + 100), random_profile(seed + 200)));
        struct error error;
        assert_int_equal(profile_validate(&left, &error), 0);
        assert_same_and_free(&left, &right);
    }
}

TEST(parts_add_up_to_wall_time)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct profile profile = random_profile(seed);
        struct breakdown sum = breakdown_unknown();
        FOR_EACH(region, &profile.regions) {
            breakdown_add(&sum, &region->time);
            int64_t parts_ns = 0;
            for (int part = 0; part < STATE_COUNT; part++) {
                assert_true(breakdown_part(&sum, part) >= 0);
                parts_ns += breakdown_part(&sum, part);
            }
            assert_int_equal(parts_ns, known_or(sum.wall_ns, 0));
        }
        profile_free(&profile);
    }
}

RUN_TESTS(cmocka_unit_test(save_then_load_is_identity), cmocka_unit_test(merging_is_associative),
          cmocka_unit_test(parts_add_up_to_wall_time))
