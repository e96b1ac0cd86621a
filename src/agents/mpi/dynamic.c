#include "agents/mpi/dynamic.h"

#include "base/guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
#define BINDS_CALL R_X86_64_JUMP_SLOT
#define BINDS_ADDRESS R_X86_64_GLOB_DAT
#else
#define BINDS_CALL R_AARCH64_JUMP_SLOT
#define BINDS_ADDRESS R_AARCH64_GLOB_DAT
#endif

/* The last symbol is the end of the last chain. */
static size_t count_hashed_symbols(const uint32_t *table)
{
    uint32_t bucket_count = table[0];
    uint32_t first = table[1];
    const uint32_t *buckets = table + 4 + (size_t)2 * table[2];
    const uint32_t *chains = buckets + bucket_count;

    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first)
        return first;
    while (!(chains[last - first] & 1))
        last++;
    return (size_t)last + 1;
}

static void read_entry(struct dynamic_object *object, const Elf64_Dyn *entry)
{
    /* The loader adds the bias to these, unless their section is read-only. */
    uintptr_t value = entry->d_un.d_ptr;
    const void *address = (const void *)(value < object->bias ? value + object->bias : value);
    if (entry->d_tag == DT_SYMTAB)
        object->symbols = address;
    else if (entry->d_tag == DT_STRTAB)
        object->names = address;
    else if (entry->d_tag == DT_HASH)
        object->symbol_count = ((const uint32_t *)address)[1];
    else if (entry->d_tag == DT_GNU_HASH)
        object->symbol_count = count_hashed_symbols(address);
    else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
        object->relocations[entry->d_tag == DT_JMPREL].items = address;
    else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
        object->relocations[entry->d_tag == DT_PLTRELSZ].count = value / sizeof(Elf64_Rela);
}

bool dynamic_object_read(struct dynamic_object *object, const struct dl_phdr_info *info)
{
    *object = (struct dynamic_object){info->dlpi_addr, UINTPTR_MAX};
    const uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        uintptr_t start = object->bias + header->p_vaddr;
        if (header->p_type == PT_LOAD) {
            object->start = start < object->start ? start : object->start;
            object->end = start + header->p_memsz;
        } else if (header->p_type == PT_GNU_RELRO) {
            object->read_only_start = start & page_mask;
            object->read_only_end = (start + header->p_memsz) & page_mask;
        } else if (header->p_type == PT_DYNAMIC) {
            for (const Elf64_Dyn *entry = (const void *)start; entry->d_tag != DT_NULL; entry++)
                read_entry(object, entry);
        }
    }
    return object->symbols && object->names;
}

uintptr_t *dynamic_object_slot(const struct dynamic_object *object, const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    return type == BINDS_CALL || type == BINDS_ADDRESS
               ? (uintptr_t *)(object->bias + relocation->r_offset)
               : NULL;
}

void dynamic_object_rebind(const struct dynamic_object *object, uintptr_t *slot, uintptr_t address)
{
    size_t size = getpagesize();
    uintptr_t page = (uintptr_t)slot & ~(size - 1);
    bool is_protected = page >= object->read_only_start && page < object->read_only_end;
    if (is_protected &&
        (!may_call_kernel() || mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0))
        return;

    RELEASE(*slot, address);
    if (is_protected)
        mprotect((void *)page, size, PROT_READ);
}
