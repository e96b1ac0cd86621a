#include "linux/preload.h"

#include "base/guarded.h"
#include "base/number.h"
#include "linux/object.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OUR_PREFIX "libsojourn"

#ifdef __x86_64__
#define OUR_MACHINE EM_X86_64
#else
#define OUR_MACHINE EM_AARCH64
#endif

enum {
    HEAD_BYTES = 1024,
    SCRIPT_DEPTH = 5,
    DYNAMIC_ENTRIES = 32,
    LARGEST_LOADER_BYTES = 4 << 20,
};

static struct stat own_loader;

void preload_note_loader(void)
{
    struct loaded_object loader;
    if (object_find(getauxval(AT_BASE), &loader))
        syscall(SYS_newfstatat, AT_FDCWD, loader.path, &own_loader, 0);
}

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
    return name_begins(item, length, OUR_PREFIX);
}

bool preload_is_readable(const char *setting)
{
    const char *item = setting + strlen(PRELOAD_SETTING);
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

static bool has_item(const char *setting, const char *prefix)
{
    const char *item = setting + strlen(PRELOAD_SETTING);
    for (size_t length; *item; item += length + (item[length] != '\0')) {
        length = item_length(item);
        if (name_begins(item, length, prefix))
            return true;
    }
    return false;
}

/* Raw system calls, since libc's are cancellation points. */
static int open_file(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static size_t read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return max64(syscall(SYS_pread64, file, bytes, size, offset), 0);
}

/* The number that follows `words` in that part of a file; 0 if none does; UNKNOWN without them. */
static int64_t number_after(int file, uint64_t start, uint64_t size, const char *words)
{
    struct stat status;
    if (syscall(SYS_fstat, file, &status) != 0 || start >= (uint64_t)status.st_size)
        return UNKNOWN;
    size = size < status.st_size - start ? size : status.st_size - start;
    char *bytes = mmap(NULL, start + size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return UNKNOWN;

    const char *found = memmem(bytes + start, size, words, strlen(words));
    char digits[8] = "";
    if (found)
        read_at(file, digits, sizeof(digits) - 1, found - bytes + strlen(words));
    munmap(bytes, start + size);

    const char *cursor = digits;
    return found ? known_or(number_scan(&cursor), 0) : UNKNOWN;
}

static bool is_own_loader(const struct stat *status)
{
    return status->st_ino == own_loader.st_ino && status->st_dev == own_loader.st_dev;
}

/* Whether it is the loader of a glibc that has all that we were linked against. */
static bool is_good_loader(int file)
{
    struct stat status;
    if (syscall(SYS_fstat, file, &status) != 0 || status.st_size > LARGEST_LOADER_BYTES)
        return false;
    return is_own_loader(&status) ||
           number_after(file, 0, status.st_size, " release version 2.") >= __GLIBC_MINOR__;
}

struct elf {
    int file;
    const char *head;
    size_t head_size;
    Elf64_Ehdr header;
};

/* The first of that type which, unless `address` is 0, holds that address. */
static bool find_segment(const struct elf *elf, uint32_t type, uint64_t address, Elf64_Phdr *found)
{
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        uint64_t at = elf->header.e_phoff + i * sizeof(*found);
        if (at < elf->head_size && at + sizeof(*found) <= elf->head_size)
            memcpy(found, elf->head + at, sizeof(*found));
        else if (read_at(elf->file, found, sizeof(*found), at) != sizeof(*found))
            return false;
        if (found->p_type == type && (!address || address - found->p_vaddr < found->p_filesz))
            return true;
    }
    return false;
}

static NEVER_INLINE bool has_good_loader(const struct elf *elf, const Elf64_Phdr *interpreter)
{
    char path[PRELOAD_PATH_BYTES] = "";
    if (interpreter->p_filesz >= sizeof(path))
        return false;
    if (interpreter->p_offset < elf->head_size &&
        interpreter->p_offset + interpreter->p_filesz <= elf->head_size)
        memcpy(path, elf->head + interpreter->p_offset, interpreter->p_filesz);
    else
        read_at(elf->file, path, interpreter->p_filesz, interpreter->p_offset);

    struct stat status;
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) != 0)
        return false;
    if (is_own_loader(&status))
        return true;

    int file = open_file(path);
    bool good = file >= 0 && is_good_loader(file);
    if (file >= 0)
        syscall(SYS_close, file);
    return good;
}

/* Sanitizers start from .preinit_array, which next to nothing else has. */
static NEVER_INLINE bool has_thread_sanitizer(const struct elf *elf)
{
    Elf64_Phdr segment;
    if (!find_segment(elf, PT_DYNAMIC, 0, &segment))
        return false;

    bool starts_early = false;
    uint64_t names = 0;
    uint64_t names_size = 0;
    Elf64_Dyn entries[DYNAMIC_ENTRIES];
    for (size_t at = 0, size; at < segment.p_filesz; at += size) {
        size = read_at(elf->file, entries, sizeof(entries), segment.p_offset + at);
        if (size < sizeof(*entries))
            return false;
        for (size_t i = 0;
             i < size / sizeof(*entries) && at + i * sizeof(*entries) < segment.p_filesz; i++) {
            starts_early |= entries[i].d_tag == DT_PREINIT_ARRAY;
            names = entries[i].d_tag == DT_STRTAB ? entries[i].d_un.d_ptr : names;
            names_size = entries[i].d_tag == DT_STRSZ ? entries[i].d_un.d_val : names_size;
        }
    }

    return starts_early && find_segment(elf, PT_LOAD, names, &segment) &&
           known(number_after(elf->file, names - segment.p_vaddr + segment.p_offset, names_size,
                              "__tsan_init"));
}

static bool elf_suits(int file, const char *head, size_t size)
{
    struct elf elf = {file, head, size};
    memcpy(&elf.header, head, sizeof(elf.header));
    if (elf.header.e_ident[EI_CLASS] != ELFCLASS64 || elf.header.e_machine != OUR_MACHINE)
        return false;

    /* A static program would hand the variable on to any child, under any root or filter. */
    Elf64_Phdr interpreter;
    if (!find_segment(&elf, PT_INTERP, 0, &interpreter))
        return elf.header.e_type == ET_DYN && is_good_loader(file);

#ifdef SOJOURN_CHECKS_RACES
    (void)has_thread_sanitizer;
    return has_good_loader(&elf, &interpreter);
#else
    return has_good_loader(&elf, &interpreter) && !has_thread_sanitizer(&elf);
#endif
}

struct inquiry {
    const char *path;
    bool suits;
};

/* A file that cannot be read is given the benefit of the doubt. */
static void inspect(void *context)
{
    struct inquiry *inquiry = context;
    const char *path = inquiry->path;
    char head[HEAD_BYTES];
    inquiry->suits = true;
    for (int depth = 0, file; depth < SCRIPT_DEPTH && (file = open_file(path)) >= 0; depth++) {
        size_t size = read_at(file, head, sizeof(head) - 1, 0);
        head[size] = '\0';
        if (size >= sizeof(Elf64_Ehdr) && memcmp(head, ELFMAG, SELFMAG) == 0)
            inquiry->suits = elf_suits(file, head, size);
        syscall(SYS_close, file);
        if (head[0] != '#' || head[1] != '!')
            return;

        /* The path is used before the buffer that holds it is filled again. */
        char *interpreter = head + 2 + strspn(head + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
}

const char *preload_search_path(const char *name, char path[PRELOAD_PATH_BYTES])
{
    if (strchr(name, '/'))
        return name;

    const char *folder = getenv("PATH");
    folder = folder ? folder : "/bin:/usr/bin";
    for (size_t length; *folder; folder += length + (folder[length] != '\0')) {
        length = strcspn(folder, ":");
        if (length + strlen(name) + 2 > PRELOAD_PATH_BYTES)
            continue;
        stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

bool preload_suits(const char *setting, const char *program, bool search)
{
    if (has_item(setting, "libtsan.") || has_item(setting, "libclang_rt.tsan"))
        return false;

    char found[PRELOAD_PATH_BYTES];
    if (search && !strchr(program, '/'))
        program = preload_search_path(program, found);
    else if (access(program, X_OK) != 0) /* Opening a device has effects, but none is executable. */
        program = NULL;

    struct inquiry inquiry = {program, !program};
    if (program)
        with_descriptor(inspect, &inquiry);
    return inquiry.suits;
}

const char *preload_find_setting(char *const *environment)
{
    const char *setting = NULL;
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, PRELOAD_SETTING, strlen(PRELOAD_SETTING)) == 0)
            setting = *environment;
    }
    return setting && has_item(setting, OUR_PREFIX) ? setting : NULL;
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

void preload_withdraw(char **environment)
{
    const char *setting = preload_find_setting(environment);
    char *theirs = setting ? strdup(setting) : NULL;
    if (!theirs)
        return;

    preload_remove_ours(theirs, setting);
    while (*environment != setting)
        environment++;
    *environment = theirs;
}
