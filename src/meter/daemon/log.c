#include "meter/daemon/log.h"

#include "base/error.h"
#include "base/text.h"

#include <stdarg.h>

void log_line(const char *format, ...)
{
    char line[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    flockfile(stderr);
    fputs("sojourn: ", stderr);
    text_print(stderr, line, INT32_MAX);
    fputc('\n', stderr);
    funlockfile(stderr);
}
