/* What a measuring command prints when it is one of many ranks. */
#pragma once

#include "session/output.h"

/*
 * As output_render. But where every rank would print its summary to the same stderr, only rank 0
 * does, and says how to see them all. A rank whose program was killed says so in one line.
 */
int ranks_render(struct output *output, const struct profile *profile, render_function *text,
                 struct error *error);
