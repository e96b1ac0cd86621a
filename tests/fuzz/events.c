#include "fuzz/fuzz.h"

#include "pmu/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct event_list events = {0};
    struct error error = {""};
    if (text && event_list_add(&events, text, &error) < 0 && !*error.message)
        abort();
    ARRAY_FREE(&events);
    free(text);
    return 0;
}
