#include "fuzz/fuzz.h"

#include "instruments/locks/read_locks.h"
#include "segment/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct segment_image image;
    if (!segment_image_of(&image, data, size))
        return 0;
    struct profile profile = {0};
    profile_add_run(&profile, NULL, UNKNOWN);
    struct segment_frame frame = {.end_ns = sane(image.header->ender.at_ns),
                                  .read_locks = read_user_locks};
    segment_read(&image, &frame, &profile);
    fuzz_render(&profile, data, size);
    return 0;
}
