/* Options, initialisation and errors. */
#include "private.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>

enum {
    MESSAGE_LIMIT = 50,
    FIRST_PAPI_RATIO = 17,
    LAST_PAPI_RATIO = 26,
    CIME_QUOTES = 28,
    CIME_PRINT_MODE = 50,
};

#define DEFAULT_SETTINGS                                      \
    {                                                         \
        .depth_limit = INT_MAX, .print_mode = PRINT_OVERWRITE \
    }

struct gptl_settings gptl_settings = DEFAULT_SETTINGS;
static int errors;
static bool was_finalized;

int gptl_fail(const char *function, const char *format, ...)
{
    int saved_errno = errno;
    char detail[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);

    int count = __atomic_add_fetch(&errors, 1, __ATOMIC_RELAXED);
    if (count <= MESSAGE_LIMIT)
        fprintf(stderr, "sojourn: error in %s: %s%s\n", function, detail,
                count == MESSAGE_LIMIT ? "; no more errors are shown" : "");
    if (gptl_settings.abort_on_error)
        exit(EXIT_FAILURE);
    errno = saved_errno;
    return -1;
}

int GPTLnum_errors(void)
{
    return LOAD(errors);
}

/* No option is refused, since models abort at a refusal. */
int GPTLsetoption(int option, int value)
{
    if (gptl_settings.initialized)
        return gptl_fail(__func__, "it must come before GPTLinitialize");

    if (option == GPTLabort_on_error) {
        gptl_settings.abort_on_error = value;
    } else if (option == GPTLdepthlimit) {
        gptl_settings.depth_limit = value < 0 ? 0 : value;
    } else if (option == CIME_QUOTES) {
        gptl_settings.is_cime = true;
        gptl_settings.quotes = value;
    } else if (option == CIME_PRINT_MODE && (value == PRINT_OVERWRITE || value == PRINT_APPEND)) {
        gptl_settings.print_mode = value; /* Upstream's table size, which is never so small. */
    } else if (value && (option == GPTLcpu || option < 0 || option > GPTLmem_growth ||
                         (option >= FIRST_PAPI_RATIO && option <= LAST_PAPI_RATIO))) {
        fprintf(stderr,
                "sojourn: GPTL's option %d adds no column here; `sojourn run` gives each timer's "
                "CPU time, and with -e its counters\n",
                option);
    }
    return 0;
}

int GPTLsetutr(int clock)
{
    if (gptl_settings.initialized)
        return gptl_fail(__func__, "it must come before GPTLinitialize");
    if (clock < GPTLgettimeofday || clock > GPTLpapitime)
        return gptl_fail(__func__, "there is no clock %d", clock);
    return 0;
}

int GPTLinitialize(void)
{
    if (gptl_settings.initialized)
        return gptl_fail(__func__, "it was called before");

    gptl_settings.initialized = true;
    /* Not at GPTLfinalize, after which `sojourn run` still has its report to make. */
    if (was_finalized)
        GPTLreset();
    gptl_threads_begin();
    gptl_settings_changed();
    return 0;
}

int GPTLfinalize(void)
{
    if (!gptl_settings.initialized)
        return gptl_fail(__func__, "GPTLinitialize was not called");

    gptl_settings = (struct gptl_settings)DEFAULT_SETTINGS;
    was_finalized = true;
    gptl_settings_changed();
    return 0;
}

static int set_disabled(bool disabled)
{
    STORE(gptl_settings.disabled, disabled);
    gptl_settings_changed();
    return 0;
}

int GPTLenable(void)
{
    return set_disabled(false);
}

int GPTLdisable(void)
{
    return set_disabled(true);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int GPTLevent_name_to_code(const char *name, int *code)
{
    (void)code;
    return gptl_fail(__func__, "there is no PAPI to count '%s'; use `sojourn run -e`", name);
}
