#include "base/decode.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_CONVERTER ((iconv_t)-1)

enum {
    RAW_BYTES = 64 << 10
};

/* UTF-32's mark begins with UTF-16's, so it comes first. */
static const struct mark {
    const char *bytes;
    size_t size;
    const char *encoding;
} marks[] = {
    {"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"}, {"\xff\xfe", 2, "UTF-16LE"},
    {"\xfe\xff", 2, "UTF-16BE"},     {"\xef\xbb\xbf", 3, NULL},       {"", 0, NULL},
};

struct decoder {
    byte_reader *reader;
    void *context;
    const struct mark *mark; /* NULL until the first read. */
    iconv_t converter;
    char *next; /* What has been read into `raw`, and not yet decoded. */
    size_t left;
    char raw[RAW_BYTES];
};

ssize_t decode_read_descriptor(void *context, char *bytes, size_t size)
{
    return read(*(const int *)context, bytes, size);
}

static ssize_t refill(struct decoder *decoder)
{
    decoder->next = memmove(decoder->raw, decoder->next, decoder->left);
    ssize_t size =
        decoder->reader(decoder->context, decoder->raw + decoder->left, RAW_BYTES - decoder->left);
    decoder->left += size > 0 ? size : 0;
    return size;
}

/* Waits for more only while what has come may be part of a mark, since a person may be typing. */
static ssize_t read_mark(struct decoder *decoder)
{
    ssize_t size = 1;
    const struct mark *mark = marks;
    for (;; mark++) {
        while (size > 0 && decoder->left < mark->size &&
               memcmp(decoder->raw, mark->bytes, decoder->left) == 0)
            size = refill(decoder);
        if (decoder->left >= mark->size && memcmp(decoder->raw, mark->bytes, mark->size) == 0)
            break;
    }

    decoder->mark = mark;
    decoder->next += mark->size;
    decoder->left -= mark->size;
    if (mark->encoding &&
        (decoder->converter = iconv_open("UTF-8", mark->encoding)) == NO_CONVERTER)
        return -1;
    return size < 0 ? -1 : (ssize_t)(size || decoder->left);
}

static ssize_t read_text(void *cookie, char *text, size_t size)
{
    struct decoder *decoder = cookie;
    ssize_t result = decoder->mark ? 1 : read_mark(decoder);
    if (result <= 0)
        return result;

    if (!decoder->mark->encoding) {
        if (!decoder->left)
            return decoder->reader(decoder->context, text, size);
        size = size < decoder->left ? size : decoder->left;
        memcpy(text, decoder->next, size);
        decoder->next += size;
        decoder->left -= size;
        return (ssize_t)size;
    }

    /* Half a character at the very end is what cutting a file leaves. */
    for (char *to = text; result > 0; result = refill(decoder)) {
        bool failed =
            iconv(decoder->converter, &decoder->next, &decoder->left, &to, &size) == (size_t)-1;
        if (to > text)
            return to - text;
        if (failed && errno != EINVAL)
            return -1;
    }
    return result;
}

static int close_text(void *cookie)
{
    struct decoder *decoder = cookie;
    if (decoder->converter != NO_CONVERTER)
        iconv_close(decoder->converter);
    free(decoder);
    return 0;
}

FILE *decode_open(byte_reader *reader, void *context)
{
    struct decoder *decoder = calloc(1, sizeof(*decoder));
    if (!decoder)
        return NULL;
    decoder->reader = reader;
    decoder->context = context;
    decoder->converter = NO_CONVERTER;
    decoder->next = decoder->raw;

    FILE *stream =
        fopencookie(decoder, "r", (cookie_io_functions_t){.read = read_text, .close = close_text});
    if (!stream)
        free(decoder);
    return stream;
}
