/* A loaded object's dynamic symbols and GOT, read without asking the loader. */
#pragma once

#include "base/macros.h"

#include <link.h>

struct dynamic_object {
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    uintptr_t read_only_start; /* What the loader has protected, now that it is relocated. */
    uintptr_t read_only_end;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    struct relocations {
        const Elf64_Rela *items;
        size_t count;
    } relocations[2];
};

/* False if it has no dynamic symbols. */
bool dynamic_object_read(struct dynamic_object *object, const struct dl_phdr_info *info);

/* The word of the GOT that a relocation binds to a symbol. NULL for any other relocation. */
uintptr_t *dynamic_object_slot(const struct dynamic_object *object, const Elf64_Rela *relocation);

/* Leaves the slot as it is if it cannot be made writable. */
void dynamic_object_rebind(const struct dynamic_object *object, uintptr_t *slot, uintptr_t address);

static inline bool dynamic_object_holds(const struct dynamic_object *object, uintptr_t address)
{
    return address >= object->start && address < object->end;
}
