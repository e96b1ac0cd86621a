#include "instruments/gc/logs/lines.h"

#include "base/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BUFFER_BYTES = 256 << 10,
    KEPT_BYTES = 4096, /* A line that fills the buffer is cut this far before its end. */
};

struct reader {
    gzFile file;
    FILE *text;
    bool after_return;
    size_t held; /* An unfinished line, at the start of the buffer. */
    char buffer[BUFFER_BYTES + 1];
};

static const char *foreign_format(const char *bytes, size_t size)
{
    static const struct {
        const char *magic;
        const char *name;
    } formats[] = {
        {"PK\3\4", "a zip archive; unpack it first"},
        {"\3757zXZ", "compressed with xz; use `xzcat FILE | sojourn gc --read -`"},
        {"\50\265\57\375", "compressed with zstd; use `zstdcat FILE | sojourn gc --read -`"},
        {"BZh", "compressed with bzip2; use `bzcat FILE | sojourn gc --read -`"},
        {"FLR", "a Java Flight Recorder file, which is not supported; log with -Xlog:gc*"},
        {"SQLite format 3", "a database; if it is a recording, use `sojourn report`"},
        {"\177ELF", "a program; to trace it, use `sojourn gc -- PROGRAM`"},
    };

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (size >= length && memcmp(bytes, formats[i].magic, length) == 0)
            return formats[i].name;
    }
    return NULL;
}

/* Makes every line end one newline, and blanks the zeros that truncation by logrotate leaves. */
static size_t tidy(struct reader *reader, char *bytes, size_t size)
{
    char *end = bytes + size;
    for (char *at = memchr(bytes, '\0', size); at && at < end; at++)
        *at = (char)(*at ? *at : ' ');
    if (!reader->after_return && !memchr(bytes, '\r', size))
        return size;

    char *to = bytes;
    for (char *from = bytes; from < end;) {
        if (reader->after_return && (*from == '\n' || *from == '\r')) {
            reader->after_return = *from++ == '\r';
            continue;
        }
        char *found = memchr(from, '\r', end - from);
        size_t length = found ? found + 1 - from : end - from;
        memmove(to, from, length);
        to += length;
        from += length;
        reader->after_return = found;
        if (found)
            to[-1] = '\n';
    }
    return to - bytes;
}

/* Text that was copied from a web page or a ticket has no-break spaces. Returns the new end. */
static char *mend_spaces(char *bytes, char *end)
{
    char *to = memchr(bytes, '\302', end - bytes);
    if (!to)
        return end;
    for (const char *from = to; from < end; from++) {
        bool space = from + 1 < end && memcmp(from, "\302\240", 2) == 0;
        *to++ = (char)(space ? ' ' : *from);
        from += space;
    }
    return to;
}

/* Log viewers colour whole lines, or parts of them. Returns the new end. */
static char *drop_colours(char *bytes, char *end)
{
    char *to = memchr(bytes, '\033', end - bytes);
    if (!to)
        return end;
    *end = '\0';
    for (const char *from = to; from < end; from++) {
        const char *last =
            from[0] == '\033' && from[1] == '[' ? from + 2 + strspn(from + 2, "0123456789;") : NULL;
        if (last && (*last == 'm' || *last == 'K'))
            from = last;
        else
            *to++ = *from;
    }
    return to;
}

static bool visit_lines(struct reader *reader, size_t size, line_visitor *visit, void *context)
{
    char *line = reader->buffer;
    char *end = drop_colours(line, mend_spaces(line, line + reader->held + size));
    for (char *stop; (stop = memchr(line, '\n', end - line)); line = stop + 1) {
        *stop = '\0';
        if (!visit(context, line, stop - line))
            return false;
    }

    if (end - line > BUFFER_BYTES / 2) {
        char *rest = end - KEPT_BYTES;
        char first = *rest;
        *rest = '\0';
        if (!visit(context, line, rest - line))
            return false;
        *rest = first;
        line = rest;
    }
    reader->held = end - line;
    memmove(reader->buffer, line, reader->held);
    return true;
}

static ssize_t unpack(void *context, char *bytes, size_t size)
{
    return gzread(context, bytes, (unsigned)size);
}

static int read_all(struct reader *reader, line_visitor *visit, void *context,
                    struct lines_facts *facts)
{
    for (bool first = true; !feof(reader->text) && !ferror(reader->text); first = false) {
        char *bytes = reader->buffer + reader->held;
        size_t size = fread(bytes, 1, BUFFER_BYTES / 2, reader->text);
        if (first && (facts->foreign = foreign_format(bytes, size)))
            return 0;
        facts->has_zeros |= first && memchr(bytes, '\0', size);
        if (!visit_lines(reader, tidy(reader, bytes, size), visit, context))
            return 0;
    }

    int reason = errno;
    int status;
    gzerror(reader->file, &status);
    if (status == Z_ERRNO || status == Z_MEM_ERROR)
        return status == Z_ERRNO ? reason : ENOMEM;
    if (status == Z_OK && ferror(reader->text))
        return EILSEQ;

    facts->cut_short = status != Z_OK;
    reader->buffer[reader->held] = '\0';
    if (reader->held)
        visit(context, reader->buffer, reader->held);
    return 0;
}

int lines_read(const char *path, line_visitor *visit, void *context, struct lines_facts *facts,
               struct error *error)
{
    *facts = (struct lines_facts){0};
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, errno, "cannot read %s: %s", path, strerror(errno));
    struct reader *reader = calloc(1, sizeof(*reader));
    int code = ENOMEM;
    if (reader)
        reader->file = gzdopen(descriptor, "r");
    if (reader && reader->file)
        reader->text = decode_open(unpack, reader->file);
    if (reader && reader->text) {
        gzbuffer(reader->file, BUFFER_BYTES / 4);
        code = read_all(reader, visit, context, facts);
        fclose(reader->text);
    }

    if (reader && reader->file)
        gzclose(reader->file);
    else
        close(descriptor);
    free(reader);
    if (code == EILSEQ)
        return FAIL(error, code, "%s is not in the encoding that its byte-order mark names", path);
    return code ? FAIL(error, code, "cannot read %s: %s", path, strerror(code)) : 0;
}
