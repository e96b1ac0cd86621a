#include "linux/go_start.h"

#include "base/number.h"
#include "linux/preload.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small, as this runs on the stack of a vfork child or a signal handler. */
enum {
    NAME_BYTES = 24,
    SECTION_LIMIT = 128,
    ARGUMENTS_BYTES = 20,
};

static bool read_section(int descriptor, const Elf64_Ehdr *header, size_t index,
                         Elf64_Shdr *section)
{
    off_t offset = (off_t)(header->e_shoff + index * sizeof(*section));
    return pread(descriptor, section, sizeof(*section), offset) == sizeof(*section);
}

bool go_file_section(int descriptor, const char *name, Elf64_Shdr *section)
{
    Elf64_Ehdr header;
    if (pread(descriptor, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_section(descriptor, &header, header.e_shstrndx, section))
        return false;

    uint64_t names = section->sh_offset;
    for (size_t i = 0; i < header.e_shnum && i < SECTION_LIMIT; i++) {
        char found[NAME_BYTES] = "";
        if (read_section(descriptor, &header, i, section) &&
            pread(descriptor, found, sizeof(found) - 1, (off_t)(names + section->sh_name)) > 0 &&
            strcmp(found, name) == 0)
            return true;
    }
    return false;
}

/* Every Go program has this section, even a stripped one. */
bool go_file_is_go(int descriptor)
{
    Elf64_Shdr section;
    return go_file_section(descriptor, ".noptrbss", &section);
}

/* The last setting is the one that counts. */
bool go_settings_ask_for_trace(const char *settings)
{
    static const char name[] = "gctrace=";
    bool asked = false;
    for (const char *at = settings; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (strncmp(at, name, strlen(name)) == 0) {
            at += strlen(name);
            asked = number_scan(&at) > 0;
        }
    }
    return asked;
}

/*
 * Every program has syscall.Syscall, so a dup2 or dup3 through it shows only in the caller's code:
 * the call's number as the first argument, and then 2 as the third or 0 as the fourth.
 */
static bool has_raw_dup(const char *bytes, size_t size)
{
#ifdef __x86_64__
    static const char loads[][5] = {"\xb8\x21\0\0", "\xb8\x24\x01\0"}; /* mov $N, %eax */
    static const char third[5] = "\xb9\x02\0\0";                       /* mov $2, %ecx */
    static const char fourth[2] = {'\x31', '\xff'};                    /* xor %edi, %edi */
#else
    static const uint32_t loads[][1] = {{0xb27d07e0}}; /* mov x0, #24 */
    static const uint32_t third[] = {0xb27f03e2};      /* mov x2, #2 */
    static const uint32_t fourth[] = {0xaa1f03e3};     /* mov x3, xzr */
#endif
    const char *end = bytes + size;
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        for (const char *at = bytes; (at = memmem(at, end - at, loads[i], sizeof(*loads))); at++) {
            size_t near = min64(end - at, ARGUMENTS_BYTES);
            if (memmem(at, near, third, sizeof(third)) || memmem(at, near, fourth, sizeof(fourth)))
                return true;
        }
    }
    return false;
}

struct span {
    const char *bytes;
    size_t size;
};

/* All of the file, if it has no such section. */
static struct span section_of(int descriptor, struct span file, const char *name)
{
    Elf64_Shdr section;
    bool found = go_file_section(descriptor, name, &section) && section.sh_offset < file.size &&
                 section.sh_size <= file.size - section.sh_offset;
    return found ? (struct span){file.bytes + section.sh_offset, section.sh_size} : file;
}

static bool mentions(struct span span, const char *text)
{
    return memmem(span.bytes, span.size, text, strlen(text));
}

/*
 * The linker leaves out what a program cannot call, and keeps the name of every other function for
 * tracebacks. Whatever opens a file or a socket gets descriptor 2 once that has been closed.
 */
static bool keeps_its_stderr(int descriptor, size_t size)
{
    static const char *const risks[] = {
        "os.OpenFile",      "os.openFile",  "os.Pipe",      "syscall.socket",
        "syscall.forkExec", "syscall.Exec", "syscall.Dup",  "syscall.Creat",
        "syscall.Openat",   "x/sys/unix.",  "runtime/cgo.",
    };
    const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;

    struct span file = {bytes, size};
    struct span names = section_of(descriptor, file, ".gopclntab");
    bool keeps = true;
    for (size_t i = 0; keeps && i < COUNT_OF(risks); i++)
        keeps = !mentions(names, risks[i]);

    /* In a program whose names were scrambled, their absence proves nothing. */
    struct span code = section_of(descriptor, file, ".text");
    keeps = keeps && mentions(names, "runtime.gcMarkTermination") &&
            !has_raw_dup(code.bytes, code.size) && !mentions(file, "x_cgo_init");
    munmap((void *)bytes, size);
    return keeps;
}

enum go_trace go_start_judge(const char *program, bool search, const char *settings)
{
    char found[PRELOAD_PATH_BYTES];
    if (search)
        program = preload_search_path(program, found);

    /* Opening a device or a FIFO has effects. */
    struct stat status;
    if (!program || stat(program, &status) != 0 || !S_ISREG(status.st_mode))
        return GO_NOT_GO;
    int descriptor = open(program, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return GO_NOT_GO;

    enum go_trace trace = GO_POLLED;
    if (!go_file_is_go(descriptor))
        trace = GO_NOT_GO;
    else if (go_settings_ask_for_trace(settings))
        trace = GO_USERS_TRACE;
    else if (keeps_its_stderr(descriptor, status.st_size))
        trace = GO_OUR_TRACE;
    close(descriptor);
    return trace;
}

bool go_start_announce(int64_t started_ns, int64_t pid, enum go_trace trace)
{
    struct go_announcement announcement = {GO_ANNOUNCEMENT_MARK, started_ns, pid, trace};
    /* A write to a relay that has ended would raise SIGPIPE. */
    struct pollfd broken = {STDERR_FILENO, 0, 0};
    return poll(&broken, 1, 0) == 0 &&
           write(STDERR_FILENO, &announcement, sizeof(announcement)) == sizeof(announcement);
}
