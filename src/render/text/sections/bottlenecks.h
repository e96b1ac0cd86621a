/* The words for what set the elapsed time. */
#pragma once

#include "render/text/sentence.h"

/* What was done or waited for, and in which function. */
void say_what_and_where(struct sentence *sentence, const struct profile *profile,
                        const struct bottleneck *line);

/* Whose time it was, in which region, and who waited. */
void say_by_whom(struct sentence *sentence, const struct profile *profile,
                 const struct bottleneck *line);
