/* What kernel locks need. */
#include "base/check.h"

#include "instruments/locks/kernel_locks.h"
#include "linux/kernel_symbols.h"

#include <string.h>
#include <unistd.h>

static struct finding check_kernel_locks(void)
{
    struct kernel_locks locks = {.options = {.pid = getpid(), .records = 1}};
    int result = kernel_locks_start(&locks);
    kernel_locks_release(&locks);
    if (result < 0)
        return finding_of(VERDICT_OFF, "%s", locks.refusal.message);

    struct kernel_symbols symbols = {0};
    struct error error;
    result = kernel_symbols_load(&symbols, KERNEL_SYMBOLS_PATH, &error);
    bool names_data = false;
    FOR_EACH(symbol, &symbols.by_address)
        names_data |= strcmp(symbol->name, "tasklist_lock") == 0;

    kernel_symbols_free(&symbols);
    if (result < 0)
        return finding_of(VERDICT_LIMITED, "traced with BPF, but without callers: %s",
                          error.message);
    if (!names_data)
        return finding_of(VERDICT_LIMITED, "traced with BPF; static locks show as addresses, since "
                                           "the kernel lacks CONFIG_KALLSYMS_ALL");
    return finding_of(VERDICT_OK, "traced with BPF");
}

const struct check lock_checks[] = {
    {"kernel locks", check_kernel_locks},
    {0},
};
