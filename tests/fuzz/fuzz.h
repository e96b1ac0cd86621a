/* What the libFuzzer targets share. scripts/fuzz builds and runs them. */
#pragma once

#include "base/hash.h"
#include "model/profile.h"
#include "render/formats/formats.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as a file, for parsers that take a path. */
static inline const char *fuzz_file(const uint8_t *data, size_t size)
{
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", 0);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    }
    if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, data, size, 0) != (ssize_t)size)
        abort();
    return path;
}

/*
 * Whatever a parser accepts must be a valid profile, and must go into every format. The input picks
 * one, since all of them together would leave the parser little time.
 */
static inline void fuzz_render(struct profile *profile, const uint8_t *data, size_t size)
{
    static FILE *null;
    null = null ? null : fopen("/dev/null", "we");
    struct error error;
    if (profile_validate(profile, &error) < 0) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
    size_t count = 0;
    while (formats[count].name)
        count++;
    size_t choice = hash_bytes((const char *)data, size) % (count + 1);
    struct view summary = {.style = {60, true, true, true}, .one_screen = true};
    if (choice == count)
        formats->render(profile, &summary, null, &error);
    else
        formats[choice].render(profile, &(struct view){0}, null, &error);
    profile_free(profile);
}
