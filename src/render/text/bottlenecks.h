/* The words for what set the elapsed time. */
#pragma once

#include "render/text/sentence.h"

/* One sentence, without its time: what was done or waited for, where, by whom, and who waited. */
void say_bottleneck(struct sentence *sentence, const struct profile *profile,
                    const struct bottleneck *line);
