#include "linux/blocked.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>

bool blocked_call_parse(const char *text, struct blocked_call *call)
{
    char *cursor;
    *call = (struct blocked_call){.number = strtol(text, &cursor, 10)};
    if (cursor == text)
        return false;

    for (size_t i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(cursor, &cursor, 16);
    call->sp = strtoull(cursor, &cursor, 16);
    call->pc = strtoull(cursor, &cursor, 16);
    return true;
}

const char *system_call_name(int64_t number)
{
    /* Rows, not pointers, which would each need a relocation at every start. */
    static const char names[][32] = {
#define SYSTEM_CALL(name) [SYS_##name] = #name,
#include "system_calls.inc"
    };
    return (uint64_t)number < COUNT_OF(names) && *names[number] ? names[number] : NULL;
}

size_t process_read(int64_t pid, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size};
    struct iovec remote = {(void *)address, size};
    return (size_t)max64(process_vm_readv((pid_t)pid, &local, 1, &remote, 1, 0), 0);
}
