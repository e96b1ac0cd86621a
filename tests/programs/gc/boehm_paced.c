/* Keeps nothing, so that only the size of the collector's roots sets how often it collects. */
#include <gc.h>
#include <stdio.h>

static long filter_calls;

static int has_roots(const char *path, void *start, size_t size)
{
    (void)path;
    (void)start;
    (void)size;
    filter_calls++;
    return 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        GC_register_has_static_roots_callback(has_roots);
    GC_INIT();
    for (int i = 0; i < 1000000; i++) {
        if (!GC_MALLOC(32))
            return 1;
    }
    printf("{\"count\": %lu, \"filter_calls\": %ld}\n", (unsigned long)GC_get_gc_no(),
           filter_calls);
    return 0;
}
