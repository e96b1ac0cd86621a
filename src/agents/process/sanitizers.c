/* AddressSanitizer refuses to start after a preloaded library, unless it is told that this is
 * meant. */
#include "base/macros.h"

EXPORTED const char *__asan_default_options(void);

/* For programs whose ASAN_OPTIONS were replaced after `sojourn run` had added to them. */
__attribute__((no_sanitize_address)) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
