#include "base/check.h"

#include <stdarg.h>
#include <stdio.h>

struct finding finding_of(enum verdict verdict, const char *format, ...)
{
    struct finding finding = {.verdict = verdict};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.detail, sizeof(finding.detail), format, arguments);
    va_end(arguments);
    return finding;
}
