/* What /proc says of a blocked thread, and any history of eight threads in 64 activities. */
#include "fuzz/fuzz.h"

#include "linux/blocked.h"
#include "support/history.h"

#include <string.h>

enum {
    ACTORS = 8,
    ACTIVITIES = 64,
    SPAN_BYTES = 4
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct blocked_call call;
    char *text = strndup((const char *)data, size);
    if (text && blocked_call_parse(text, &call))
        system_call_name(call.number);
    free(text);
    if (size < ACTIVITIES)
        return 0;

    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, ACTORS, (int64_t)size * NS_PER_MS);
    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        history_activity(&history, i % ACTORS, data[i] % CAUSE_COUNT, i % 3 ? "work" : "wait",
                         1000);
        history.activities.items[i].awaits_request = data[i] >= 240;
    }
    int64_t now_ns = 0;
    for (size_t at = ACTIVITIES; at + SPAN_BYTES <= size; at += SPAN_BYTES) {
        uint32_t activity = data[at] % ACTIVITIES;
        uint8_t link = data[at + 1] % (LINK_PROCESS + 1);
        now_ns += data[at + 3] % SPAN_BYTES * NS_PER_MS;
        *ARRAY_PUSH(&history.spans) = (struct span){now_ns,
                                                    activity % ACTORS,
                                                    data[at] >= 240 ? NOBODY : activity,
                                                    link ? data[at + 2] % ACTORS : NOBODY,
                                                    link,
                                                    data[at + 2] >= 128};
    }

    history_conclude(&history);
    int64_t charged_ns = 0;
    FOR_EACH(line, &profile.bottlenecks)
        charged_ns += line->ns;
    if (charged_ns > profile.runs.items[0].elapsed_ns)
        abort();
    fuzz_render(&profile, data, size);
    return 0;
}
