#include "model/ops/roles.h"

#include "base/text.h"

#include <string.h>

static const char no_start[] = "";

/* What a stack's frame says of the start, if its callers say nothing. */
static const char *start_at(const struct frame *frame)
{
    /* A cut stack has lost its root, and Go's threads take up any goroutine. */
    if (frame_is_marker(frame) || starts_with(frame->function, "runtime."))
        return no_start;

    /* Likewise a team's threads run every parallel section. */
    if (frame_is_in_openmp_runtime(frame))
        return "OpenMP";
    return frame_is_own_code(frame) ? frame->function : NULL;
}

const char **threads_start_functions(const struct profile *profile)
{
    const char **of_thread = (const char **)calloc(profile->threads.count + 1, sizeof(char *));
    const char **of_stack = (const char **)calloc(profile->stacks.count + 1, sizeof(char *));
    int64_t *longest_ns = calloc(profile->threads.count + 1, sizeof(*longest_ns));
    bool ready = of_thread && of_stack && longest_ns;

    for (int64_t i = 0; ready && i < (int64_t)profile->stacks.count; i++) {
        int64_t caller = stack_caller(profile, i);
        of_stack[i] = known(caller) && of_stack[caller] ? of_stack[caller]
                                                        : start_at(stack_frame(profile, i));
    }

    FOR_EACH(sample, &profile->wall_samples) {
        const char *start = ready && known(sample->stack) ? of_stack[sample->stack] : NULL;
        if (start && start != no_start && sample->wall_ns > longest_ns[sample->thread]) {
            longest_ns[sample->thread] = sample->wall_ns;
            of_thread[sample->thread] = start;
        }
    }

    free((void *)of_stack);
    free(longest_ns);
    if (ready)
        return of_thread;
    free((void *)of_thread);
    return NULL;
}

const char *process_title(struct pool *pool, const struct process *process)
{
    const char *command = process->command ? process->command : "";
    const char *title = process->title ? process->title : command;
    title += *title == '\'';
    size_t length = strcspn(title, " '");
    if (!length || title[length - 1] != ':') {
        const char *slash = memrchr(title, '/', length);
        const char *first = slash ? slash + 1 : title;
        bool is_name = starts_with(first, process->name);
        return pool_intern(pool, first, is_name ? 0 : title + length - first);
    }

    /* As in "postgres: 15/main: checkpointer". */
    do {
        title += length + strspn(title + length, " '");
        length = strcspn(title, " '");
    } while (length && title[length - 1] == ':');

    /* A number, a path or an address begins the details. */
    length = strcspn(title, "0123456789/[('");
    bool inside_word = title[length] && title[length] != '\'';
    while (inside_word && length && title[length - 1] != ' ')
        length--;
    while (length && title[length - 1] == ' ')
        length--;
    return pool_intern(pool, title, length);
}
