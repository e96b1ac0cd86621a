#include "stacks/memory_image.h"

#include "stacks/space.h"

#include <string.h>
#include <sys/auxv.h>

enum {
    SEGMENT_LIMIT = 32,
    IMAGE_LIMIT_BYTES = 256 << 20,
    /* lld puts code a page further from the header in memory than in the file. */
    PAGE_BYTES = 4 << 10,
    LARGEST_PAGE_BYTES = 64 << 10,
};

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[SEGMENT_LIMIT];
};

static bool read_headers(int64_t pid, uint64_t address, struct headers *headers)
{
    return process_read(pid, address, headers, sizeof(*headers)) == sizeof(*headers) &&
           memcmp(headers->file.e_ident, ELFMAG, SELFMAG) == 0 && headers->file.e_phnum > 0 &&
           headers->file.e_phoff == sizeof(headers->file) && headers->file.e_phnum <= SEGMENT_LIMIT;
}

/* glibc has added the bias to the addresses there. */
static void restore_dynamic(char *image, const Elf64_Phdr *segment, uint64_t bias)
{
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof(entry) <= segment->p_filesz; at += sizeof(entry)) {
        memcpy(&entry, image + segment->p_offset + at, sizeof(entry));
        bool is_address = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
                          entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
        entry.d_un.d_ptr -= is_address && entry.d_un.d_ptr >= bias ? bias : 0;
        memcpy(image + segment->p_offset + at, &entry, sizeof(entry));
    }
}

char *memory_image_read(int64_t pid, uint64_t start, uint64_t offset, size_t *size)
{
    struct headers headers;
    uint64_t address = start - offset;
    for (; !read_headers(pid, address, &headers); address -= PAGE_BYTES) {
        if (start - offset - address == LARGEST_PAGE_BYTES)
            return NULL;
    }

    const Elf64_Phdr *end = headers.segments + headers.file.e_phnum;
    uint64_t bias = 0;
    *size = sizeof(headers);
    for (const Elf64_Phdr *segment = headers.segments; segment < end; segment++) {
        if (segment->p_offset > IMAGE_LIMIT_BYTES || segment->p_filesz > IMAGE_LIMIT_BYTES)
            return NULL;
        *size = max64((int64_t)*size, (int64_t)(segment->p_offset + segment->p_filesz));
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = address - segment->p_vaddr;
    }

    char *image = calloc(1, *size);
    for (const Elf64_Phdr *segment = headers.segments; image && segment < end; segment++) {
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            process_read(pid, bias + segment->p_vaddr, image + segment->p_offset,
                         segment->p_filesz);
        if (segment->p_type == PT_DYNAMIC) {
            process_read(pid, bias + segment->p_vaddr, image + segment->p_offset,
                         segment->p_filesz);
            restore_dynamic(image, segment, bias);
        }
    }

    /* Sections are not loaded. */
    headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
    return image ? memcpy(image, &headers.file, sizeof(headers.file)) : NULL;
}

/* It is mapped whole, and ends with its section headers. */
char *memory_image_of_vdso(size_t *size)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    *size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    char *image = *size ? malloc(*size) : NULL;
    return image ? memcpy(image, header, *size) : NULL;
}
