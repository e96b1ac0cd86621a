#include "linux/object.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef DLFO_EH_SEGMENT_TYPE

bool object_find(uintptr_t address, struct loaded_object *object)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0 || !found.dlfo_link_map)
        return false;
    *object = (struct loaded_object){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
                                     found.dlfo_link_map->l_addr, found.dlfo_link_map->l_name,
                                     found.dlfo_eh_frame};
    return true;
}

#else

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded_object *wanted = context;
    struct loaded_object object = {UINTPTR_MAX, 0, info->dlpi_addr, info->dlpi_name, NULL};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        uintptr_t start = object.bias + header->p_vaddr;
        if (header->p_type == PT_GNU_EH_FRAME)
            object.frame_index = (const uint8_t *)start;
        if (header->p_type == PT_LOAD) {
            object.start = start < object.start ? start : object.start;
            object.end = start + header->p_memsz;
        }
    }

    if (wanted->start < object.start || wanted->start >= object.end)
        return false;
    *wanted = object;
    return true;
}

bool object_find(uintptr_t address, struct loaded_object *object)
{
    object->start = address;
    return dl_iterate_phdr(visit, object);
}

#endif

static const ElfW(Nhdr) *
    find_note(const ElfW(Phdr) * header, uintptr_t bias, const char *owner, int64_t type)
{
    if (header->p_type != PT_NOTE || header->p_align > sizeof(ElfW(Word)))
        return NULL;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(bias + header->p_vaddr + at);
        at += sizeof(*note) + round_up(note->n_namesz, sizeof(ElfW(Word))) +
              round_up(note->n_descsz, sizeof(ElfW(Word)));
        if (at <= header->p_memsz && note->n_type == known_or(type, note->n_type) &&
            note->n_namesz > strlen(owner) && memcmp(note + 1, owner, strlen(owner) + 1) == 0)
            return note;
    }
    return NULL;
}

bool object_program_has_note(const char *owner)
{
    const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
    struct loaded_object program;
    bool found = object_find((uintptr_t)headers, &program);
    for (size_t i = 0; found && i < getauxval(AT_PHNUM); i++) {
        if (find_note(&headers[i], program.bias, owner, UNKNOWN))
            return true;
    }
    return false;
}

size_t object_build_id(const struct loaded_object *object, uint8_t *id, size_t size)
{
    const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    if (*object->path) {
        const ElfW(Ehdr) *file = (const void *)object->start;
        if (object->start != object->bias || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 ||
            file->e_phoff + file->e_phnum * sizeof(*headers) > getauxval(AT_PAGESZ))
            return 0;
        headers = (const void *)(object->start + file->e_phoff);
        count = file->e_phnum;
    }

    for (size_t i = 0; i < count; i++) {
        const ElfW(Nhdr) *note = find_note(&headers[i], object->bias, "GNU", NT_GNU_BUILD_ID);
        if (note) {
            size = note->n_descsz < size ? note->n_descsz : size;
            memcpy(id, (const char *)(note + 1) + round_up(note->n_namesz, sizeof(ElfW(Word))),
                   size);
            return size;
        }
    }
    return 0;
}
