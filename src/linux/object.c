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

static size_t find_id(const uint8_t *notes, size_t notes_size, uint8_t *id, size_t size)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes_size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t contents = at + sizeof(*note) + round_up(note->n_namesz, sizeof(ElfW(Word)));
        at = contents + round_up(note->n_descsz, sizeof(ElfW(Word)));
        if (at <= notes_size && note->n_type == NT_GNU_BUILD_ID &&
            note->n_namesz == sizeof("GNU") && memcmp(note + 1, "GNU", sizeof("GNU")) == 0) {
            size = note->n_descsz < size ? note->n_descsz : size;
            memcpy(id, notes + contents, size);
            return size;
        }
    }
    return 0;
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
    size_t found = 0;
    for (size_t i = 0; i < count && !found; i++) {
        if (headers[i].p_type == PT_NOTE && headers[i].p_align <= sizeof(ElfW(Word)))
            found = find_id((const uint8_t *)(object->bias + headers[i].p_vaddr),
                            headers[i].p_memsz, id, size);
    }
    return found;
}
