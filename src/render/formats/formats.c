#include "render/formats/formats.h"

#include "render/text/report.h"

#include <string.h>

const struct format formats[] = {
    {"text", ".txt", render_text},
    {"json", ".json", render_json},
    {"csv", ".csv", render_csv},
    {"html", ".html", render_html},
    {"html", ".htm", render_html},
    {"trace", ".trace.json", render_trace},
    {"trace", ".trace", render_trace},
    {"pprof", ".pb.gz", render_pprof},
    {"pprof", ".pprof", render_pprof},
    {"folded", ".folded", render_folded},
    {0},
};

const struct format *format_named(const char *name)
{
    for (const struct format *format = formats; format->name; format++) {
        if (strcasecmp(format->name, name) == 0)
            return format;
    }
    return NULL;
}

const struct format *format_for_path(const char *path)
{
    const struct format *best = formats;
    size_t best_length = 0;
    for (const struct format *format = formats; format->name; format++) {
        size_t length = strlen(format->extension);
        if (length > best_length && strlen(path) >= length &&
            strcasecmp(path + strlen(path) - length, format->extension) == 0) {
            best = format;
            best_length = length;
        }
    }
    return best;
}
