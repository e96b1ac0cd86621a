/* The largest losses of time, in plain words. */
#pragma once

#include "analysis/groups.h"

enum {
    LOSS_LIMIT = 5,
    LOSS_TEXT_BYTES = 640,
    LOSS_LABEL_BYTES = 96
};

struct loss {
    int64_t ns;
    enum state state;
    char text[LOSS_TEXT_BYTES]; /* Follows the duration: "asleep in read, 62% of its time". */
};

/* Largest first. */
struct losses {
    const struct groups *groups;
    size_t count;
    struct loss items[LOSS_LIMIT];
};

void losses_find(struct losses *losses, const struct groups *groups);

/* Other losses are sums over the ranks, so this is what an imbalance is ranked by. */
static inline int64_t lost_by_all(int64_t lost_ns, int64_t ranks)
{
    int64_t ns;
    if (lost_ns <= 0 || ranks <= 0)
        return 0;
    return __builtin_mul_overflow(lost_ns, ranks, &ns) ? INT64_MAX : ns;
}

/* For the finders. Whether a loss of this size would be listed. */
bool losses_admit(const struct losses *losses, int64_t ns);
void losses_add(struct losses *losses, int64_t ns, enum state state, const char *format, ...)
    PRINTF_LIKE(4, 5);

struct loss_label {
    char text[LOSS_LABEL_BYTES];
};

/* The end of a profile's region's path, as much as fits a sentence. */
struct loss_label loss_region_label(const struct profile *profile, int64_t region);

/* Whether the first of these regions has the second's path, and then more. */
bool loss_lies_inside(const struct profile *profile, int64_t inner, int64_t outer);

/* Whether the loss at a barrier includes this one, which then needs no line of its own. */
bool barrier_tells_of(const struct losses *losses, const struct imbalance *row);

/* Each adds the losses that one instrument knows of. */
typedef void loss_finder(struct losses *losses);
loss_finder find_waiting_losses;
loss_finder find_lock_losses;
loss_finder find_imbalance_losses;
loss_finder find_step_losses;
loss_finder find_gc_losses;
