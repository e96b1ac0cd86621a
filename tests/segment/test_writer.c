/* Segments as they are written, in files and in the commons, and as they are read back. */
#include "support/unit.h"

#include "segment/image.h"
#include "segment/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TEXTS = 5000,
    MB = 1 << 20
};

static char folder[] = "/dev/shm/sojourn-unit-XXXXXX";
static struct segment_writer writer;
static bool seeks_holes = true;

/* As under gVisor. */
off_t lseek(int descriptor, off_t offset, int whence)
{
    errno = EINVAL;
    return whence == SEEK_HOLE && !seeks_holes ? -1
                                               : syscall(SYS_lseek, descriptor, offset, whence);
}

static int enter_folder(__attribute__((unused)) void **state)
{
    writer = (struct segment_writer){0};
    seeks_holes = true;
    memset(folder + strlen(folder) - 6, 'X', 6);
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int leave_folder(__attribute__((unused)) void **state)
{
    segment_detach(&writer);
    unlink("segment");
    unlink(COMMONS_NAME);
    return rmdir(folder);
}

static void make_commons(int64_t room_bytes)
{
    writer.commons = commons_create(COMMONS_NAME);
    require(writer.commons);
    writer.commons->room_bytes = room_bytes;
}

/* Returns how many found room. */
static int write_texts(void)
{
    int written = 0;
    for (int i = 0; i < TEXTS; i++) {
        char text[16];
        written += segment_append_text(&writer, text, snprintf(text, sizeof(text), "%d", i)) != 0;
    }
    segment_publish(&writer);
    return written;
}

static struct segment_image read_back(const char *name, int64_t start)
{
    struct segment_image image;
    int descriptor = open(name, O_RDONLY);
    assert_int_equal(segment_image_read(&image, descriptor, start), 0);
    close(descriptor);
    return image;
}

static void assert_texts(struct segment_image image, int count)
{
    int found = 0;
    SEGMENT_FOR_EACH(text_record, text, &image, RECORD_TEXT)
        assert_int_equal(strtol(segment_text(&image, text->head.offset, NULL), NULL, 10), found++);
    assert_int_equal(found, count);
    assert_int_equal(segment_damaged_bytes(&image), 0);
    free((void *)image.header);
}

TEST(records_stay_whole_across_chunks)
{
    assert_int_equal(segment_create(&writer, "segment"), 0);
    assert_int_equal(write_texts(), TEXTS);
    assert_true(writer.chunk_count > 2);
    assert_texts(read_back("segment", 0), TEXTS);

    seeks_holes = false;
    assert_texts(read_back("segment", 0), TEXTS);
}

TEST(a_private_segment_copies_out_the_same)
{
    assert_int_equal(segment_create(&writer, NULL), 0);
    write_texts();
    void *copy = malloc(writer.used);
    require(copy);
    segment_copy_out(&writer, copy, writer.used);
    assert_texts((struct segment_image){copy, writer.used}, TEXTS);
}

TEST(an_unpublished_segment_is_not_read)
{
    struct segment_image image;
    assert_int_equal(segment_create(&writer, "segment"), 0);
    int descriptor = open("segment", O_RDONLY);
    assert_int_equal(segment_image_read(&image, descriptor, 0), -ENODATA);
    close(descriptor);
}

TEST(a_damaged_record_costs_only_itself)
{
    assert_int_equal(segment_create(&writer, "segment"), 0);
    uint32_t first = segment_append_text(&writer, "a", 1);
    uint32_t second = segment_append_text(&writer, "b", 1);
    segment_publish(&writer);
    memset((char *)writer.header + first, 0xff, SEGMENT_LINE_BYTES);
    writer.header->used = INT64_MAX;

    struct segment_image image = read_back("segment", 0);
    assert_true(image.size < MB);
    assert_null(segment_text(&image, first, NULL));
    assert_string_equal(segment_text(&image, second, NULL), "b");
    free((void *)image.header);
}

TEST(what_exceeds_the_room_is_a_counted_drop)
{
    make_commons(MB / 8);
    assert_int_equal(segment_create(&writer, "segment"), 0);
    int written = write_texts();
    assert_in_range(written, TEXTS / 4, TEXTS / 2);
    assert_int_equal(writer.header->drops[DROP_NO_SPACE], TEXTS - written);
    assert_texts(read_back("segment", 0), written);

    struct stat status;
    assert_int_equal(stat("segment", &status), 0);
    assert_true(status.st_blocks * 512 <= MB / 8);

    writer.overdraft_bytes = MB;
    assert_int_not_equal(segment_append_text(&writer, "", 0), 0);
}

TEST(a_child_that_can_open_nothing_writes_in_the_last_slot)
{
    make_commons(MB);
    writer.commons->slots_taken = COMMONS_SLOTS - 1;
    if (fork() == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
#ifndef SOJOURN_DEBUG /* Sanitizers need terabytes. */
        setrlimit(RLIMIT_AS, &(struct rlimit){INT64_C(4096) * MB, INT64_C(4096) * MB});
#endif
        _exit(segment_create(&writer, "segment") != -EFBIG ||
              segment_create_in_commons(&writer) != 0 || write_texts() != TEXTS);
    }
    int status = -1;
    wait(&status);
    assert_int_equal(status, 0);
    assert_texts(read_back(COMMONS_NAME, commons_slot_offset(COMMONS_SLOTS - 1)), TEXTS);
    assert_int_equal(segment_create_in_commons(&writer), -ENOSPC);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

RUN_TESTS(IN_FOLDER(records_stay_whole_across_chunks),
          IN_FOLDER(a_private_segment_copies_out_the_same),
          IN_FOLDER(an_unpublished_segment_is_not_read),
          IN_FOLDER(a_damaged_record_costs_only_itself),
          IN_FOLDER(what_exceeds_the_room_is_a_counted_drop),
          IN_FOLDER(a_child_that_can_open_nothing_writes_in_the_last_slot))
