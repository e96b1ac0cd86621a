#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *error, const char *format, ...)
{
    int saved_errno = errno;
    char message[sizeof(error->message)]; /* An argument may be the previous message. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    memcpy(error->message, message, sizeof(message));
    errno = saved_errno;
}

void complain(const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);

    flockfile(stderr);
    fputs("sojourn: ", stderr);
    text_print(stderr, line, INT_MAX);
    fputc('\n', stderr);
    funlockfile(stderr);
}
