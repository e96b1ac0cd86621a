/* The words for what set the elapsed time. */
#pragma once

#include "render/text/sentence.h"

/* What was done or waited for, and in which function. */
void say_what_and_where(struct sentence *sentence, const struct profile *profile,
                        const struct bottleneck *line);

/* One sentence, without its time: what was done or waited for, where, by whom, and who waited. */
void say_bottleneck(struct sentence *sentence, const struct profile *profile,
                    const struct bottleneck *line);
