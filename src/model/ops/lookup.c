#include "model/ops/lookup.h"

void process_finder_init(struct process_finder *finder, struct profile *profile, int64_t epoch_ns)
{
    *finder = (struct process_finder){.profile = profile, .epoch_ns = epoch_ns};
    finder->earlier = calloc(profile->processes.count + 1, sizeof(*finder->earlier));
    for (size_t i = 0; i < profile->processes.count; i++) {
        int64_t *latest =
            finder->earlier ? map_at(&finder->latest, profile->processes.items[i].pid, 0) : NULL;
        if (!latest) {
            profile->out_of_memory = true;
            return;
        }
        finder->earlier[i] = *latest;
        *latest = (int64_t)i;
    }
}

void process_finder_free(struct process_finder *finder)
{
    map_free(&finder->latest);
    free(finder->earlier);
    finder->earlier = NULL;
}

int64_t process_finder_at(const struct process_finder *finder, int64_t pid, int64_t at_ns)
{
    const struct process *processes = finder->profile->processes.items;
    int64_t index = map_get(&finder->latest, pid, 0);
    while (known(index) && known(finder->earlier[index]) &&
           processes[index].start_ns > at_ns - finder->epoch_ns)
        index = finder->earlier[index];
    return index;
}
