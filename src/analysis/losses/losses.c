#include "analysis/losses/losses.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A loss is worth a line from 2% of the run and a millisecond. */
enum {
    SMALLEST_SHARE = 50,
    LABEL_BYTES_WANTED = 40
};

static loss_finder *const finders[] = {
    find_waiting_losses, find_lock_losses, find_imbalance_losses, find_step_losses, find_gc_losses,
};

void losses_find(struct losses *losses, const struct groups *groups)
{
    losses->groups = groups;
    losses->count = 0;
    for (size_t i = 0; i < COUNT_OF(finders); i++)
        finders[i](losses);
}

bool losses_admit(const struct losses *losses, int64_t ns)
{
    if (ns < max64(known_or(losses->groups->elapsed_ns, 0) / SMALLEST_SHARE, NS_PER_MS))
        return false;
    return losses->count < LOSS_LIMIT || ns > losses->items[LOSS_LIMIT - 1].ns;
}

void losses_add(struct losses *losses, int64_t ns, enum state state, const char *format, ...)
{
    if (!losses_admit(losses, ns))
        return;
    size_t at = losses->count < LOSS_LIMIT ? losses->count++ : LOSS_LIMIT - 1;
    for (; at > 0 && losses->items[at - 1].ns < ns; at--)
        losses->items[at] = losses->items[at - 1];
    struct loss *loss = &losses->items[at];
    loss->ns = ns;
    loss->state = state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loss->text, sizeof(loss->text), format, arguments);
    va_end(arguments);
}

struct loss_label loss_region_label(const struct profile *profile, int64_t region)
{
    struct loss_label label = {""};
    char *path = profile_region_label(profile, region);
    if (!path)
        return label;
    size_t length = strlen(path);
    const char *tail = path;
    if (length > LABEL_BYTES_WANTED) {
        size_t name_length = strlen(profile->regions.items[region].name);
        tail += length - clamp64((int64_t)name_length, LABEL_BYTES_WANTED,
                                 sizeof(label.text) - sizeof(".."));
        const char *slash = strchr(tail, '/');
        if (slash && slash < path + length - name_length)
            tail = slash;
        while ((*tail & 0xc0) == 0x80)
            tail++;
    }
    snprintf(label.text, sizeof(label.text), "%s%s", tail == path ? "" : "..", tail);
    free(path);
    return label;
}
