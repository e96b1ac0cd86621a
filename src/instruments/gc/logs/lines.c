#include "instruments/gc/logs/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BUFFER_BYTES = 256 << 10,
    KEPT_BYTES = 4096, /* Of a line that fills the buffer: a runtime's line may be its end. */
    SNIFFED_BYTES = 64,
};

enum encoding {
    ENCODING_UNDECIDED,
    ENCODING_BYTES,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

struct reader {
    gzFile file;
    enum encoding encoding;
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

/* Without a byte-order mark, UTF-16 shows as a zero in every second byte. */
static enum encoding encoding_of(const char *bytes, size_t size)
{
    if (size >= 2 && memcmp(bytes, "\377\376", 2) == 0)
        return ENCODING_UTF16_LITTLE;
    if (size >= 2 && memcmp(bytes, "\376\377", 2) == 0)
        return ENCODING_UTF16_BIG;
    size = size < SNIFFED_BYTES ? size : SNIFFED_BYTES;
    size_t zeros[2] = {0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += !bytes[i];
    if (zeros[1] > size / 4 && !zeros[0])
        return ENCODING_UTF16_LITTLE;
    return zeros[0] > size / 4 && !zeros[1] ? ENCODING_UTF16_BIG : ENCODING_BYTES;
}

/* Runtimes write ASCII, so other characters need only keep their place. */
static size_t narrow(char *bytes, size_t size, enum encoding encoding)
{
    size_t low = encoding == ENCODING_UTF16_BIG;
    for (size_t i = 0; i < size / 2; i++) {
        bool ascii = !bytes[2 * i + !low] && !(bytes[2 * i + low] & 0x80);
        bytes[i] = (char)(ascii ? bytes[2 * i + low] : ' ');
    }
    return size / 2;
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
    if (end - line > BUFFER_BYTES / 2)
        line = end - KEPT_BYTES;
    reader->held = end - line;
    memmove(reader->buffer, line, reader->held);
    return true;
}

static int read_all(struct reader *reader, line_visitor *visit, void *context,
                    struct lines_facts *facts)
{
    for (;;) {
        char *bytes = reader->buffer + reader->held;
        /* An even count keeps UTF-16 in step, as gzread falls short only at the end. */
        int count = gzread(reader->file, bytes, BUFFER_BYTES / 2);
        if (count <= 0)
            break;
        size_t size = (size_t)count;
        if (reader->encoding == ENCODING_UNDECIDED) {
            facts->foreign = foreign_format(bytes, size);
            if (facts->foreign)
                return 0;
            reader->encoding = encoding_of(bytes, size);
        }
        if (reader->encoding != ENCODING_BYTES)
            size = narrow(bytes, size, reader->encoding);
        if (!visit_lines(reader, tidy(reader, bytes, size), visit, context))
            return 0;
    }
    int reason = errno;
    int status;
    gzerror(reader->file, &status);
    if (status == Z_ERRNO || status == Z_MEM_ERROR)
        return status == Z_ERRNO ? reason : ENOMEM;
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
    if (reader && reader->file) {
        gzbuffer(reader->file, BUFFER_BYTES / 4);
        code = read_all(reader, visit, context, facts);
        gzclose(reader->file);
    } else {
        close(descriptor);
    }
    free(reader);
    return code ? FAIL(error, code, "cannot read %s: %s", path, strerror(code)) : 0;
}
