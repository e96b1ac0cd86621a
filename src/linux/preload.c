#include "linux/preload.h"

#include "base/file.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#define OUR_MACHINE EM_X86_64
#else
#define OUR_MACHINE EM_AARCH64
#endif

/* Small, as this runs on the stack of a vfork child or a signal handler. */
enum {
    HEAD_BYTES = 1024,
    SCRIPT_DEPTH = 2
};

/* Not strcspn, whose code and table would cost each forked child two page faults. */
static size_t item_length(const char *item)
{
    size_t length = 0;
    while (item[length] && item[length] != ':' && item[length] != ' ')
        length++;
    return length;
}

static bool name_begins(const char *path, size_t length, const char *prefix)
{
    const char *slash = memrchr(path, '/', length);
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

static bool is_ours(const char *item, size_t length)
{
    return name_begins(item, length, "libsojourn");
}

static bool ours_are_readable(const char *item)
{
    for (size_t length; *item; item += length + (item[length] != '\0')) {
        length = item_length(item);
        if (*item != '/' || length >= PRELOAD_PATH_BYTES || !is_ours(item, length))
            continue;
        char path[PRELOAD_PATH_BYTES];
        *(char *)mempcpy(path, item, length) = '\0';
        return access(path, R_OK) == 0; /* They lie together. */
    }
    return true;
}

static bool elf_suits(const char *head, size_t size)
{
    Elf64_Ehdr header;
    memcpy(&header, head, sizeof(header));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != OUR_MACHINE)
        return false;
    for (size_t i = 0; i < header.e_phnum && header.e_phoff < size; i++) {
        Elf64_Phdr segment;
        size_t at = header.e_phoff + i * sizeof(segment);
        if (at + sizeof(segment) > size)
            break;
        memcpy(&segment, head + at, sizeof(segment));
        if (segment.p_type == PT_INTERP && segment.p_offset < size)
            return !name_begins(head + segment.p_offset, strlen(head + segment.p_offset),
                                "ld-musl");
    }
    return true; /* A static program ignores the variable, and its children may not. */
}

/* 1 or 0, or a negative errno if the file cannot be read. */
static int file_suits(const char *path)
{
    char head[HEAD_BYTES];
    for (int depth = 0; depth < SCRIPT_DEPTH; depth++) {
        ssize_t size = file_read(path, head, sizeof(head));
        if (size < 0)
            return depth ? 1 : (int)size;
        if (size >= (ssize_t)sizeof(Elf64_Ehdr) && memcmp(head, ELFMAG, SELFMAG) == 0)
            return elf_suits(head, size);
        if (head[0] != '#' || head[1] != '!')
            break;
        /* The path is used before the buffer that holds it is filled again. */
        char *interpreter = head + 2 + strspn(head + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return 1;
}

bool preload_search_path(const char *name, char path[PRELOAD_PATH_BYTES])
{
    const char *folder = getenv("PATH");
    for (size_t length; folder && *folder; folder += length + (folder[length] != '\0')) {
        length = strcspn(folder, ":");
        if (length + strlen(name) + 2 > PRELOAD_PATH_BYTES)
            continue;
        stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

bool preload_suits(const char *setting, const char *program, bool search)
{
    if (!ours_are_readable(setting + strlen(PRELOAD_SETTING)))
        return false;
    if (!program)
        return true;
    char found[PRELOAD_PATH_BYTES];
    if (search && !strchr(program, '/'))
        return !preload_search_path(program, found) || file_suits(found) != 0;
    /* Opening a device or a FIFO has effects, and neither is likely to be executable. */
    return access(program, X_OK) != 0 || file_suits(program) != 0;
}

void preload_remove_ours(char *to, const char *setting)
{
    char *first = stpcpy(to, PRELOAD_SETTING);
    to = first;
    const char *item = setting + strlen(PRELOAD_SETTING);
    for (size_t length; *item; item += length + (item[length] != '\0')) {
        length = item_length(item);
        if (length && !is_ours(item, length))
            to = mempcpy(stpcpy(to, to == first ? "" : ":"), item, length);
    }
    *to = '\0';
}
