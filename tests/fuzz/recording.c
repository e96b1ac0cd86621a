#include "fuzz/fuzz.h"

#include "store/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* SQLite wants a real name. */
    char path[64];
    snprintf(path, sizeof(path), "/dev/shm/sojourn-fuzz-%d", getpid());
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    struct profile profile = {0};
    struct error error;
    int result = recording_load(&profile, path, &error);
    unlink(path);
    if (result == 0)
        fuzz_render(&profile, data, size);
    return 0;
}
