/* A sentence for people, put together piece by piece. What does not fit is cut off. */
#pragma once

#include "analysis/losses/losses.h"
#include "base/number.h"

enum {
    SENTENCE_BYTES = 4608 /* A file's path, and words around it. */
};

/* A zeroed one is empty. */
struct sentence {
    char text[SENTENCE_BYTES];
    size_t length;
};

void say(struct sentence *sentence, const char *format, ...) PRINTF_LIKE(2, 3);

/* "running", "waiting for the disk". STATE_COUNT and CAUSE_COUNT are those of a later release. */
void say_doing(struct sentence *sentence, enum state state, enum cause cause);

/* What follows a loss's duration: "asleep in read, 62% of its time". */
void say_loss(struct sentence *sentence, const struct profile *profile, const struct loss *loss);

struct phrase {
    char text[256];
};

struct phrase phrase_of(const char *format, ...) PRINTF_LIKE(1, 2);

/* "1 collection" or "1,200 collections". */
struct phrase format_counted(int64_t count, const char *noun);

/* "app", "app: worker-*"; or, beneath the row of its main threads, "worker-*". */
struct phrase threads_label(const struct groups *groups, const struct thread_group *group,
                            bool under_main);

/* The end of a region's path, as much as suits a sentence. */
struct phrase region_label(const struct profile *profile, int64_t region);

/* A call site without its offset, if it has a line to say where it is. */
struct phrase call_site_label(const char *call_site);
