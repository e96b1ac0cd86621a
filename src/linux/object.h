/* The program and the libraries that are loaded into this process. Uses no heap. */
#pragma once

#include "base/macros.h"

struct loaded_object {
    uintptr_t start;
    uintptr_t end;
    uintptr_t bias;
    const char *path;           /* As it was given to the loader; empty for the program. */
    const uint8_t *frame_index; /* Its .eh_frame_hdr, or NULL. */
};

/* Takes no lock from glibc 2.35 on. */
bool object_find(uintptr_t address, struct loaded_object *object);

/* Whether the main program has an ELF note of that owner's. */
bool object_program_has_note(const char *owner);

/* Copies at most `size` bytes of its build id, and returns how many. */
size_t object_build_id(const struct loaded_object *object, uint8_t *id, size_t size);
