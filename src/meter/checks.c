#include "base/check.h"

#include "base/clock.h"
#include "base/meter_paths.h"
#include "meter/client.h"
#include "meter/history/history.h"
#include "meter/invocation.h"
#include "session/installation.h"

#include <errno.h>
#include <string.h>

enum {
    PATIENCE_MS = 3000
};

static struct finding check_daemon(void)
{
    struct profile profile = {0};
    struct error error;
    char path[PATH_MAX];
    int result = meter_fetch(&profile, PATIENCE_MS, &error);
    if (result == -ENOENT)
        installation_find(METER_DAEMON_NAME, path, &error);
    size_t enabled = 0;
    FOR_EACH(cpu, &profile.meter)
        enabled += cpu->enabled > 0;

    struct finding finding;
    if (result < 0)
        finding = finding_of(VERDICT_OFF, "%s", error.message);
    else if (!enabled)
        finding =
            finding_of(VERDICT_LIMITED, "every CPU is off; `sojourn meter all` turns them on");
    else if (profile.warnings.count && profile.warnings.items[0].text)
        finding = finding_of(VERDICT_LIMITED, "%s", profile.warnings.items[0].text);
    else
        finding = finding_of(VERDICT_OK, "on for %zu of %zu CPUs; `sojourn meter status` says more",
                             enabled, profile.meter.count);
    profile_free(&profile);
    return finding;
}

static struct finding check_history(void)
{
    char path[PATH_MAX];
    if (!meter_history_path(path))
        return finding_of(VERDICT_OFF, "SOJOURN_METER_DIR is too long");

    struct profile profile = {0};
    struct error error;
    struct history_window from_now = {clock_read_ns(CLOCK_REALTIME) / NS_PER_MS, INT64_MAX,
                                      HISTORY_NO_STEPS};
    int result = history_read(path, from_now, &profile, &error);
    profile_free(&profile);
    return result < 0 ? finding_of(VERDICT_OFF, "%s", error.message)
                      : finding_of(VERDICT_OK, "%s can be read", path);
}

const struct check meter_checks[] = {
    {"meter", check_daemon},
    {"meter history", check_history},
    {0},
};
