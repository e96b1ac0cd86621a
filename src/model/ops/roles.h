/* What tells threads that do different work apart, where their names do not. */
#pragma once

#include "model/profile.h"

/*
 * By thread: the function that it was started in, which is the outermost of its own code in its
 * sampled stacks; or NULL. Equal ones are one pointer. To free; NULL without memory.
 */
const char **threads_start_functions(const struct profile *profile);

/*
 * What a process calls itself, without the details of the moment: "worker process" for the title
 * "nginx: worker process", or a first argument that is not its name. Else "". NULL without
 * memory.
 */
const char *process_title(struct pool *pool, const struct process *process);
