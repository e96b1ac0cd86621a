#include "fuzz/fuzz.h"

#include "instruments/gc/logs/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile = {0};
    struct error error;
    if (gc_read_logs((char *[]){(char *)fuzz_file(data, size), NULL}, 8, &profile, &error) == 0)
        fuzz_render(&profile, data, size);
    profile_free(&profile);
    return 0;
}
