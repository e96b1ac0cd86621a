#include "session/ranks.h"

#include "base/job.h"
#include "base/number.h"

#include <string.h>

static bool is_shared(const char *pattern)
{
    return pattern && !strstr(pattern, "%r") && !strstr(pattern, "%p");
}

static void print_advice(const struct output *output)
{
    char pattern[PATH_MAX] = "sojourn.*.sjr";
    size_t length = 0;
    for (const char *at = output->save_pattern; at && *at && length + 1 < sizeof(pattern); at++) {
        bool varies = at[0] == '%' && at[1] && strchr("pr%", at[1]) && *++at != '%';
        pattern[length++] = varies ? '*' : *at;
        pattern[length] = '\0';
    }

    char line[PATH_MAX + 128];
    if (!*output->save_path)
        snprintf(line, sizeof(line), "This is rank 0 alone. Save recordings to compare the ranks.");
    else if (is_shared(output->save_pattern))
        snprintf(line, sizeof(line), "This is rank 0 alone.");
    else
        snprintf(line, sizeof(line), "This is rank 0. For all ranks: sojourn report %s", pattern);
    style_print_paragraph(output->stream, &output->view.style, "", line);
    fflush(output->stream);
}

int ranks_render(struct output *output, const struct profile *profile, render_function *text,
                 struct error *error)
{
    int64_t rank = job_rank();
    int64_t size = job_size();
    if (!known(rank) || size == 1)
        return output_render(output, profile, text, error);

    const char *shared = is_shared(output->save_pattern)              ? output->save_pattern
                         : output->is_file && is_shared(output->path) ? output->path
                                                                      : NULL;
    if (rank == 0 && size > 1 && shared)
        complain(
            "every rank writes to %s, so the later ones get numbered names; put %%r in the name",
            shared);
    if (output->path || output->format != formats || !output->view.one_screen)
        return output_render(output, profile, text, error);
    if (rank == 0) {
        int result = output_render(output, profile, text, error);
        print_advice(output);
        return result;
    }

    if (profile->runs.count && known(profile->runs.items[0].signal) && output->view.saved_to)
        complain("rank %s was killed by signal %s; `sojourn report %s` shows where",
                 format_integer(rank).text, format_integer(profile->runs.items[0].signal).text,
                 output->view.saved_to);
    return 0;
}
