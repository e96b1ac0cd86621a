#include "linux/go_start.h"

#include "base/file.h"
#include "base/number.h"
#include "linux/preload.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Small, as this runs on the stack of a vfork child or a signal handler. */
enum {
    NAMES_BYTES = 1024,
    STATUS_BYTES = 2048
};

/* These sections are there even in a stripped program. The first came with Go 1.13. */
bool go_file_is_go(int descriptor)
{
    static const char information[] = ".go.buildinfo";
    static const char note[] = ".note.go.buildid";
    Elf64_Ehdr header;
    Elf64_Shdr section;
    char names[NAMES_BYTES];
    if (pread(descriptor, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        pread(descriptor, &section, sizeof(section),
              (off_t)(header.e_shoff + header.e_shstrndx * sizeof(section))) != sizeof(section))
        return false;
    ssize_t size =
        pread(descriptor, names, section.sh_size < sizeof(names) ? section.sh_size : sizeof(names),
              (off_t)section.sh_offset);
    return size > 0 && (memmem(names, size, information, sizeof(information)) ||
                        memmem(names, size, note, sizeof(note)));
}

enum go_start_kind go_start_judge(const char *program, bool search)
{
    char found[PRELOAD_PATH_BYTES];
    if (search && !strchr(program, '/'))
        program = preload_search_path(program, found) ? found : NULL;
    struct stat status;
    /* Opening a device or a FIFO has effects. */
    if (!program || stat(program, &status) != 0 || !S_ISREG(status.st_mode))
        return GO_START_NONE;
    int descriptor = open(program, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return GO_START_NONE;
    enum go_start_kind kind = go_file_is_go(descriptor) ? GO_START_EXEC : GO_START_NONE;
    if (kind && ((status.st_mode & (S_ISUID | S_ISGID)) ||
                 fgetxattr(descriptor, "security.capability", NULL, 0) >= 0))
        kind = GO_START_PRIVILEGED;
    close(descriptor);
    return kind;
}

int64_t go_start_count_filters(void)
{
    static const char label[] = "Seccomp_filters:\t";
    char status[STATUS_BYTES];
    if (prctl(PR_GET_SECCOMP) == 0)
        return 0;
    file_read("/proc/thread-self/status", status, sizeof(status));
    const char *cursor = strstr(status, label);
    if (!cursor)
        return UNKNOWN;
    cursor += strlen(label);
    return number_scan(&cursor);
}
