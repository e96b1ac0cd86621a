/* Names, whatever becomes of the files that they come from. */
#include "stacks/module.h"
#include "subject.h"

#include <dirent.h>
#include <inttypes.h>
#include <linux/capability.h>

#define FIRST "inlined:11 first_inner:16 enter:21 main"
#define SECOND "inlined:11 second_inner:16 enter:21 main"
#define COPY_FIRST "cp $P/libtwin_first.so $D/twin.so && "
#define HOST "exec $P/twin_host $D/twin.so"

static char folder[] = "/tmp/sojourn-test-XXXXXX";

static bool shell(const char *command)
{
    return system(command) == 0; /* NOLINT(cert-env33-c) */
}

static const char *stack_now(struct subject *subject)
{
    uint32_t id = subject_walk(subject, subject->pid);
    assert_true(subject->walk.whole);
    return subject_name(subject, id);
}

static int open_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;
    while (listing && readdir(listing))
        count++;
    return listing && closedir(listing) == 0 ? count : -1;
}

TEST(functions_lines_and_variables_are_named)
{
    struct subject *subject = subject_start(COPY_FIRST HOST);
    assert_has(stack_now(subject), FIRST);
    uint64_t counters = strtoull(subject->said, NULL, 16);
    assert_string_equal(stacks_variable(subject->stacks, subject->pid, counters + 8),
                        "twin_counters+0x8");
    assert_null(stacks_variable(subject->stacks, subject->pid, 64));
    subject_free(subject);
}

TEST(a_file_is_read_once_and_not_held_after_its_processes)
{
    struct subject *one = subject_start(COPY_FIRST HOST);
    struct subject *other = subject_start(HOST);
    int before = open_descriptors();
    subject_walk(one, one->pid);
    subject_kill(one);
    assert_int_equal(open_descriptors(), before);

    subject_walk(other, other->pid);
    assert_non_null(one->walk.frames[1].module);
    assert_ptr_equal(one->walk.frames[1].module, other->walk.frames[1].module);
    subject_free(one);
    subject_free(other);
}

TEST(a_replaced_library_keeps_its_names)
{
    struct subject *subject = subject_start(COPY_FIRST HOST);
    stacks_variable(subject->stacks, subject->pid, 0); /* Reads the mappings, and no file. */
    require(shell("rm $D/twin.so && cp $P/libtwin_second.so $D/twin.so"));
    uint32_t id = subject_walk(subject, subject->pid);
    subject_kill(subject);
    assert_has(subject_name(subject, id), FIRST);
    subject_free(subject);
}

TEST(a_library_that_was_gone_before_it_was_seen_is_read_from_memory)
{
    struct subject *subject = subject_start("strip -o $D/twin.so $P/libtwin_first.so && cp "
                                            "$P/twin_host $D && exec $D/twin_host $D/twin.so");
    require(shell("rm $D/twin.so $D/twin_host"));

    /* With these it could be opened through /proc/PID/map_files. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct had[2];
    require(syscall(SYS_capget, &header, had) == 0);
    struct __user_cap_data_struct fewer[2] = {had[0], had[1]};
    fewer[0].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
    fewer[1].effective &= ~CAP_TO_MASK(CAP_CHECKPOINT_RESTORE);
    require(syscall(SYS_capset, &header, fewer) == 0);
    uint32_t id = subject_walk(subject, subject->pid);
    require(syscall(SYS_capset, &header, had) == 0);

    assert_true(subject->walk.whole);
    /* How many frames libc has depends on its version. */
    const struct raw_frame *frame = subject->walk.frames;
    while (strstr(stacks_module(frame), "/libc."))
        frame++;
    assert_non_null(frame->module->image);
    assert_null(stacks_symbol(frame));
    assert_string_equal(stacks_symbol(frame + 1), "enter");
    assert_has(subject_name(subject, id), " main");
    subject_free(subject);
}

TEST(a_library_that_is_rewritten_and_loaded_again_gets_its_new_names)
{
    struct subject *subject = subject_start(COPY_FIRST HOST " - $D/twin.so");
    uint32_t first = subject_walk(subject, subject->pid);
    uint64_t address = strtoull(subject->said, NULL, 16);
    subject_go_on(subject);
    require(shell("sleep 0.01; cat $P/libtwin_second.so > $D/twin.so"));
    subject_go_on(subject);

    assert_int_equal(strtoull(subject->said, NULL, 16), address);
    assert_has(stack_now(subject), SECOND);
    assert_has(subject_name(subject, first), "first_inner");
    subject_free(subject);
}

TEST(a_truncated_library_does_no_harm)
{
    struct subject *subject = subject_start(COPY_FIRST HOST);
    stacks_variable(subject->stacks, subject->pid, 0);
    require(shell("truncate -s 100 $D/twin.so"));
    const char *stack = subject_name(subject, subject_walk(subject, subject->pid));
    assert_has(stack, "read [twin.so+0x");
    assert_true(subject->walk.whole || strstr(stack, STACK_CUT_NAME));
    subject_free(subject);
}

TEST(stripped_code_is_named_by_the_start_of_its_function)
{
    struct subject *subject = subject_start("nm $P/libtwin_first.so | grep first_inner && strip -o "
                                            "$D/twin.so $P/libtwin_first.so && " HOST);
    char expected[64];
    snprintf(expected, sizeof(expected), "read [twin.so+0x%llx] enter main",
             strtoull(subject->said, NULL, 16));
    assert_has(stack_now(subject), expected);
    subject_free(subject);
}

#define SPLIT(debugged)                                                                  \
    "objcopy --only-keep-debug --compress-debug-sections " debugged " $D/twin.debug && " \
    "objcopy --strip-all --add-gnu-debuglink=$D/twin.debug $P/libtwin_first.so $D/twin.so && "

TEST(a_separate_debugging_file_is_used_if_it_belongs)
{
    struct subject *subject = subject_start(SPLIT("$P/libtwin_first.so") HOST);
    assert_has(stack_now(subject), FIRST);
    subject_free(subject);

    subject = subject_start("rm $D/twin.so && " SPLIT("$P/libtwin_second.so") HOST);
    assert_has(stack_now(subject), "] enter main");
    subject_free(subject);
}

TEST(another_mount_namespace_has_its_own_files)
{
    if (!shell("unshare -rm mount -t tmpfs none /usr/lib/debug 2>/dev/null")) {
        print_message("needs user and mount namespaces, and /usr/lib/debug\n");
        skip();
    }
    /* The debugging file is there under its build id alone. */
    struct subject *subject = subject_start(
        "cp $P/libtwin_second.so $D/twin.so && exec unshare -rm sh -ec '"
        "mount -t tmpfs none $D; strip -o $D/twin.so $P/libtwin_first.so;"
        "id=$(readelf -n $D/twin.so | sed -n \"s|.*Build ID: \\(..\\)|\\1/|p\");"
        "mount -t tmpfs none /usr/lib/debug; mkdir -p /usr/lib/debug/.build-id/${id%/*};"
        "cp $P/libtwin_first.so /usr/lib/debug/.build-id/$id.debug;" HOST "'");
    uint32_t id = subject_walk(subject, subject->pid);
    subject_kill(subject);
    assert_has(subject_name(subject, id), "first_inner");
    subject_free(subject);
}

static const char *with_perf_map(const char *then)
{
    struct subject *subject = subject_start(COPY_FIRST "exec $P/twin_host jit $D/twin.so");
    uint64_t code = strtoull(subject->said, NULL, 16);
    char command[512];
    snprintf(command, sizeof(command),
             "M=/tmp/perf-%d.map; printf '%" PRIx64 " 40 old\\nnonsense\\n0x%" PRIx64
             " 20 JS:*hot a.js:1\\n%" PRIx64 " 20 unfinis' > $M && %s",
             subject->pid, code, code, code, then);
    require(shell(command));
    const char *stack = subject_name(subject, subject_walk(subject, subject->pid));

    snprintf(command, sizeof(command), "/tmp/perf-%d.map", subject->pid);
    unlink(command);
    subject_free(subject);
    return stack;
}

TEST(generated_code_is_named_by_the_process_s_own_perf_map)
{
    assert_has(with_perf_map("true"), "enter:21 JS:*hot a.js:1 main");
    assert_has(with_perf_map("touch -d yesterday $M"), "enter:21 [generated code] main");
    assert_has(with_perf_map("mv $M $D/map && ln -s $D/map $M"), "[generated code]");
    if (geteuid() == 0)
        assert_has(with_perf_map("chown 65534 $M"), "[generated code]");
}

static int empty_folder(void **state)
{
    (void)state;
    return !shell("rm -f $D/*");
}

#define CASE(test) cmocka_unit_test_teardown(test, empty_folder)

int main(void)
{
    if (!mkdtemp(folder) || setenv("D", folder, true) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        CASE(functions_lines_and_variables_are_named),
        CASE(a_file_is_read_once_and_not_held_after_its_processes),
        CASE(a_replaced_library_keeps_its_names),
        CASE(a_library_that_was_gone_before_it_was_seen_is_read_from_memory),
        CASE(a_library_that_is_rewritten_and_loaded_again_gets_its_new_names),
        CASE(a_truncated_library_does_no_harm),
        CASE(stripped_code_is_named_by_the_start_of_its_function),
        CASE(a_separate_debugging_file_is_used_if_it_belongs),
        CASE(another_mount_namespace_has_its_own_files),
        CASE(generated_code_is_named_by_the_process_s_own_perf_map),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
