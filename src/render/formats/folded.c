/* Folded stacks: "outer;inner NANOSECONDS", one a line. A wait is a last frame such as [sleep]. */
#include "render/formats/formats.h"

#include "analysis/flame.h"
#include "base/number.h"

#include <errno.h>
#include <string.h>

/* The format has no quoting, so a name's own semicolons become escapes as its controls do. */
static void write_name(FILE *stream, const char *name)
{
    for (const char *end; (end = strchr(name, ';')); name = end + 1) {
        fwrite(name, 1, end - name, stream);
        fputs("\\x3b", stream);
    }
    fputs(name, stream);
}

/* `path` has room for every frame. */
static void write_stack(FILE *stream, const struct flame *flame, int64_t frame, const char **path)
{
    size_t depth = 0;
    for (; known(frame); frame = flame->frames.items[frame].parent)
        path[depth++] = flame->frames.items[frame].name;
    while (depth-- > 0) {
        write_name(stream, path[depth]);
        fputs(depth ? ";" : "", stream);
    }
}

static void write_frame(FILE *stream, const struct flame *flame, const struct flame_frame *frame,
                        const char **path)
{
    for (int state = 0; state < STATE_COUNT; state++) {
        if (breakdown_part(&frame->own, state) <= 0)
            continue;
        write_stack(stream, flame, frame - flame->frames.items, path);
        if (state != STATE_RUN)
            fprintf(stream, ";[%s]", state_styles[state].name);
        fprintf(stream, " %s\n", format_integer(frame->own.state_ns[state]).text);
    }
}

int render_folded(const struct profile *profile, const struct view *view, FILE *stream,
                  struct error *error)
{
    enum flame_source source = view->table ? flame_source_named(view->table)
                                           : flame_usual_source(profile, view->selects_samples);
    if (source == FLAME_SOURCE_COUNT)
        return FAIL(error, EINVAL,
                    "the table '%s' has no stacks; use wall_samples, regions, samples or locks",
                    view->table);
    struct groups groups;
    struct flame flame = {.with_idle = view_shows_idle(view, profile)};
    bool built =
        groups_build(&groups, profile, view->each_thread) && flame_build(&flame, &groups, source);
    const char **path = (const char **)calloc(flame.frames.count + 1, sizeof(*path));
    built = built && path;
    for (size_t i = 0; built && i < flame.frames.count; i++)
        write_frame(stream, &flame, &flame.frames.items[i], path);

    free((void *)path);
    flame_free(&flame);
    groups_free(&groups);
    return built ? 0 : FAIL(error, ENOMEM, "out of memory while folding stacks");
}
