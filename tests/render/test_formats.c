/* Each format's text for one small profile. */
#include "support/profiles.h"

#include "render/formats/formats.h"
#include "render/formats/json_writer.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

static struct profile profile;
static char *output;
static size_t output_size;

static void add_sample(const char *function, const char *state, const char *cause, int64_t ns)
{
    const struct frame frames[] = {{function, .offset = 0x10, .file = "/src/a.c", .line = 7},
                                   {"main", .offset = UNKNOWN}};
    struct wall_sample *sample = PROFILE_ADD(&profile, wall_samples);
    require(sample);
    *sample = (struct wall_sample){.tid = 7,
                                   .state = profile_text(&profile, state),
                                   .cause = profile_text(&profile, cause),
                                   .stack = profile_stack_of(&profile, frames, 2),
                                   .region = UNKNOWN,
                                   .idle = strcmp(function, "accept") == 0,
                                   .count = 1,
                                   .wall_ns = ns};
}

static int make_profile(__attribute__((unused)) void **state)
{
    struct process *process = PROFILE_ADD(&profile, processes);
    struct thread *thread = PROFILE_ADD(&profile, threads);
    struct interval *interval = PROFILE_ADD(&profile, intervals);
    struct lock *lock = PROFILE_ADD(&profile, locks);
    require(process && thread && interval && lock);
    process->name = thread->name = profile_text(&profile, "app");
    process->pid = thread->tid = 7;
    thread->process = 0;

    add_sample("=a;\"b\"", "run", NULL, 300);
    add_sample("commit", "sleep", "disk", 700);
    add_sample("accept", "sleep", "network", 9000);
    lock->stack = profile.wall_samples.items[1].stack;
    *interval = (struct interval){0, 1500, 700, "sleep", "disk", "a.wal", lock->stack};
    return 0;
}

static int free_profile(__attribute__((unused)) void **state)
{
    profile_free(&profile);
    free(output);
    output = NULL;
    return 0;
}

static const char *rendered(const char *format, struct view view)
{
    struct error error;
    free(output);
    FILE *stream = open_memstream(&output, &output_size);
    require(stream);
    assert_int_equal(format_named(format)->render(&profile, &view, stream, &error), 0);
    fclose(stream);
    return output;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("%s is not in %s", part, text);
}

TEST(json_has_names_for_wall_stacks_and_call_sites_for_locks)
{
    const char *json = rendered("json", (struct view){0});
    assert_has(json, "\"stack\":[\"commit\",\"main\"]");
    assert_has(json, "\"stack\":[\"commit+0x10 (a.c:7)\",\"main\"]");
    assert_has(json, "\"causes\":{\"disk\":700,\"network\":9000}");
    assert_null(strstr(json, "\"frames\""));
}

TEST(folded_escapes_semicolons_and_hides_idle_time)
{
    assert_string_equal(rendered("folded", (struct view){0}),
                        "app;main;=a\\x3b\"b\" 300\napp;main;commit;[disk];[sleep] 700\n");
    assert_has(rendered("folded", (struct view){.idle = true}), "accept;[network];[sleep] 9000\n");
}

TEST(csv_quotes_text_and_disarms_formulas)
{
    assert_string_equal(rendered("csv", (struct view){.table = FUNCTIONS_TABLE}),
                        "function,module,total_ns,self_ns,state,cause\n"
                        "\"main\",,1000,0,\"sleep\",\"disk\"\n"
                        "\"commit\",,700,700,\"sleep\",\"disk\"\n"
                        "\"'=a;\"\"b\"\"\",,300,300,\"run\",\n");
    assert_has(rendered("csv", (struct view){.table = "locks"}), ",\"commit+0x10 (a.c:7)\nmain\",");
}

TEST(a_trace_is_in_microseconds)
{
    assert_has(
        rendered("trace", (struct view){0}),
        "\"name\":\"disk a.wal\",\"pid\":7,\"tid\":7,\"cat\":\"wait\",\"ts\":1.500,\"dur\":0.700");
}

TEST(pprof_is_gzip_with_each_label_once)
{
    unsigned char message[4096];
    rendered("pprof", (struct view){0});
    z_stream gzip = {.next_in = (unsigned char *)output,
                     .avail_in = output_size,
                     .next_out = message,
                     .avail_out = sizeof(message)};
    assert_int_equal(inflateInit2(&gzip, 16 + MAX_WBITS), Z_OK);
    assert_int_equal(inflate(&gzip, Z_FINISH), Z_STREAM_END);
    inflateEnd(&gzip);

    /* Field 6 is the table of strings, whose first is empty. */
    assert_memory_equal(message, "\x32\x00", 2);
    const unsigned char *end = message + gzip.total_out;
    const unsigned char *first = memmem(message, end - message, "\x32\x05state", 7);
    require(first);
    assert_null(memmem(first + 1, end - first - 1, "\x32\x05state", 7));
    assert_null(memmem(message, end - message, "accept", 6));
}

TEST(the_page_keeps_names_out_of_its_markup)
{
    add_sample("</script><b>", "run", NULL, 1);
    const char *page = rendered("html", (struct view){0});
    assert_has(page, "\\u003c/script>\\u003cb>");
    assert_null(strstr(page, "</script><b>"));
}

TEST(the_page_tells_processes_of_one_name_apart_by_their_titles)
{
    static const char *const titles[] = {"db: writer", "db: reader"};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        add_run(&profile, UNKNOWN, RUNNING(1));
        profile.processes.items[i + 1].title = profile_text(&profile, titles[i]);
    }

    const char *page = rendered("html", (struct view){0});
    assert_has(page, "\"name\":\"app: writer\"");
    assert_has(page, "\"name\":\"app: reader\"");
}

TEST(the_json_writer_has_null_for_what_json_cannot_say)
{
    struct json_writer json = {open_memstream(&output, &output_size)};
    require(json.stream);
    json_open(&json, NULL, '[');
    json_put_integer(&json, NULL, UNKNOWN);
    json_put_real(&json, NULL, INFINITY, 6);
    json_put_text(&json, NULL, NULL);
    json_put_text(&json, NULL, "a\n\xff\xc3\xa9");
    json_close(&json, ']');
    fclose(json.stream);
    assert_string_equal(output, "[null,null,null,\"a\\n\\\\xff\xc3\xa9\"]");
}

#define WITH_PROFILE(test) cmocka_unit_test_setup_teardown(test, make_profile, free_profile)

RUN_TESTS(WITH_PROFILE(json_has_names_for_wall_stacks_and_call_sites_for_locks),
          WITH_PROFILE(folded_escapes_semicolons_and_hides_idle_time),
          WITH_PROFILE(csv_quotes_text_and_disarms_formulas),
          WITH_PROFILE(a_trace_is_in_microseconds),
          WITH_PROFILE(pprof_is_gzip_with_each_label_once),
          WITH_PROFILE(the_page_keeps_names_out_of_its_markup),
          WITH_PROFILE(the_page_tells_processes_of_one_name_apart_by_their_titles),
          WITH_PROFILE(the_json_writer_has_null_for_what_json_cannot_say))
