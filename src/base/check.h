/* What `sojourn doctor` tries. A check does the real thing, and does not just read a setting. */
#pragma once

#include "base/macros.h"

enum verdict {
    VERDICT_OK,
    VERDICT_LIMITED,
    VERDICT_OFF
};

struct finding {
    enum verdict verdict;
    char detail[1280]; /* What was found; if not all is well, also what would mend it. */
};

struct check {
    const char *name; /* NULL ends a table. */
    struct finding (*run)(void);
};

struct finding finding_of(enum verdict verdict, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each instrument has a table in the checks.c of its folder. */
extern const struct check run_checks[];
extern const struct check wall_checks[];
extern const struct check lock_checks[];
extern const struct check sampling_checks[];
extern const struct check counter_checks[];
extern const struct check meter_checks[];
