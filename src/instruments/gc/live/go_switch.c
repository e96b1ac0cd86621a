#include "instruments/gc/live/go_switch.h"

#include "instruments/gc/logs/scan.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    NEWEST_MINOR_VERSION = 26,
    BUILD_HEADER_BYTES = 32,
    BUILD_VERSION_BYTES = 32,
};

/* A private mapping of the file. */
struct image {
    char *bytes;
    size_t size;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

/* The start of runtime.dbgVar. */
struct setting {
    uint64_t name;
    uint64_t name_length;
    uint64_t variable;
};

static void *at_offset(const struct image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset ? image->bytes + offset : NULL;
}

static void *aligned(void *bytes)
{
    return (uintptr_t)bytes % sizeof(uint64_t) ? NULL : bytes;
}

static void *at_address(const struct image *image, uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return at_offset(image, segment->p_offset + address - segment->p_vaddr, size);
    }
    return NULL;
}

static bool holds_data(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_W);
}

static bool starts_as_zero(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uint64_t offset = address - segment->p_vaddr;
        if (holds_data(segment) && offset >= segment->p_filesz && offset < segment->p_memsz)
            return true;
    }
    return false;
}

/* A position-independent program may have its pointers only in its relocations. */
static void relocate(const struct image *image, const Elf64_Phdr *dynamic)
{
    const Elf64_Dyn *tags = aligned(at_offset(image, dynamic->p_offset, dynamic->p_filesz));
    uint64_t address = 0;
    uint64_t size = 0;
    for (size_t i = 0; tags && i < dynamic->p_filesz / sizeof(*tags); i++) {
        address = tags[i].d_tag == DT_RELA ? tags[i].d_un.d_ptr : address;
        size = tags[i].d_tag == DT_RELASZ ? tags[i].d_un.d_val : size;
    }
    const Elf64_Rela *items = aligned(at_address(image, address, size));
    for (size_t i = 0; items && i < size / sizeof(*items); i++) {
        uint32_t type = ELF64_R_TYPE(items[i].r_info);
        int64_t *place = aligned(at_address(image, items[i].r_offset, sizeof(*place)));
        if (place && (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) && !*place)
            *place = items[i].r_addend;
    }
}

/* NULL unless there is exactly one. */
static const struct setting *find_setting(const struct image *image, const char *name)
{
    const struct setting *found = NULL;
    size_t length = strlen(name);
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (!holds_data(segment) || !at_offset(image, segment->p_offset, segment->p_filesz))
            continue;
        for (size_t at = round_up(segment->p_offset, sizeof(uint64_t));
             at + sizeof(*found) <= segment->p_offset + segment->p_filesz; at += sizeof(uint64_t)) {
            const struct setting *setting = (const void *)(image->bytes + at);
            const char *text =
                setting->name_length == length ? at_address(image, setting->name, length) : NULL;
            if (!text || memcmp(text, name, length) != 0 ||
                !starts_as_zero(image, setting->variable))
                continue;
            if (found)
                return NULL;
            found = setting;
        }
    }
    return found;
}

/* From Go 1.18 on the version follows the build information's header, after a byte of length. */
static bool is_too_new(const struct image *image)
{
    static const char mark[] = "\xff Go buildinf:";
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        const char *data = at_offset(image, segment->p_offset, segment->p_filesz);
        const char *header = data && holds_data(segment)
                                 ? memmem(data, segment->p_filesz, mark, strlen(mark))
                                 : NULL;
        const char *text = header ? at_offset(image, header - image->bytes + BUILD_HEADER_BYTES + 1,
                                              BUILD_VERSION_BYTES)
                                  : NULL;
        if (!text)
            continue;
        char version[BUILD_VERSION_BYTES + 1] = "";
        memcpy(version, text, BUILD_VERSION_BYTES);
        const char *at = strstr(version, "go1.");
        return at && scan_text(&at, "go1.") && scan_whole(&at) > NEWEST_MINOR_VERSION;
    }
    return false;
}

static bool search(struct image *image, struct go_switch *found)
{
    const Elf64_Ehdr *header = at_offset(image, 0, sizeof(*header));
    if (!header)
        return false;
    image->segments =
        aligned(at_offset(image, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)));
    image->segment_count = image->segments ? header->e_phnum : 0;
    for (size_t i = 0; i < image->segment_count; i++) {
        if (image->segments[i].p_type == PT_DYNAMIC)
            relocate(image, &image->segments[i]);
    }
    /* Before scavtrace came, in Go 1.14, gctrace printed the scavenger's lines too. */
    const struct setting *setting = find_setting(image, GO_SWITCH_NAME);
    if (!setting || !find_setting(image, "scavtrace") || is_too_new(image))
        return false;
    *found = (struct go_switch){header->e_entry, setting->name, setting->variable};
    return true;
}

bool go_switch_find(int descriptor, struct go_switch *found)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    struct image image = {
        mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0),
        status.st_size};
    if (image.bytes == MAP_FAILED)
        return false;
    bool known_version = search(&image, found);
    munmap(image.bytes, image.size);
    return known_version;
}
