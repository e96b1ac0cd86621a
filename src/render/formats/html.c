/* One file that needs nothing else: styles, data as JSON, and the script that draws it. */
#include "base/text.h"
#include "render/formats/diff.h"
#include "render/formats/formats.h"
#include "render/formats/html_data.h"
#include "render/formats/json_writer.h"
#include "render/html/assets.h"

#include <string.h>

/* The policy forbids every request, so the page works offline and can send nothing away. */
static const char opening[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<title>Sojourn</title>\n<style>\n:root {";

static void begin_page(FILE *stream, const char *data_id)
{
    fputs(opening, stream);
    for (int state = 0; state < STATE_COUNT; state++)
        fprintf(stream, " --%s: #%06x;", state_styles[state].name,
                (unsigned)state_styles[state].rgb);
    fprintf(stream, " }\n%s\n%s</style>\n</head>\n<body>\n", uplot_styles, html_styles);
    fputs(
        "<noscript>This report needs JavaScript. `sojourn report` prints it as text.</noscript>\n",
        stream);
    fprintf(stream, "<script type=\"application/json\" id=\"%s\">", data_id);
}

/* Joined into one module, the files see each other's names without their imports. */
static void write_modules(FILE *stream)
{
    for (const char *line = html_modules, *end; *line; line = end + (*end != '\0')) {
        bool is_import = starts_with(line, "import ");
        end = strchrnul(line, is_import ? ';' : '\n');
        if (!is_import)
            fprintf(stream, "%.*s\n", (int)(end - line), line);
    }
}

static void end_page(FILE *stream, bool has_charts)
{
    fputs("</script>\n", stream);
    if (has_charts)
        fprintf(stream, "<script>\n/* uPlot\n\n%s*/\n%s</script>\n", uplot_licence, uplot_script);
    fputs("<script type=\"module\">\n", stream);
    write_modules(stream);
    fputs("</script>\n</body>\n</html>\n", stream);
}

int render_html(const struct profile *profile, const struct view *view, FILE *stream,
                struct error *error)
{
    begin_page(stream, "profile-data");
    int result = render_html_data(profile, view, stream, error);
    end_page(stream, true);
    return result;
}

int render_diff_html(const struct comparison *comparison, const struct view *view, FILE *stream,
                     struct error *error)
{
    (void)view;
    begin_page(stream, "diff-data");
    int result = diff_write_json(comparison, &(struct json_writer){stream, true}, error);
    end_page(stream, false);
    return result;
}
