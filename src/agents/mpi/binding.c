/*
 * Puts the wrappers between a program and its MPI library, by rebinding the callers' GOT slots.
 *
 * We export no name of MPI's, so a program without MPI finds none, however it looks. A slot is
 * rebound only if it leads to the library itself. Calls of another PMPI tool therefore reach that
 * tool as before, and are timed where it passes them on.
 */
#include "agents/mpi/dynamic.h"
#include "agents/mpi/wrappers.h"
#include "base/array.h"
#include "base/text.h"
#include "linux/object.h"

#include <errno.h>
#include <string.h>

enum {
    SPELLINGS = 2 /* MPI_Send and PMPI_Send. */
};

/* The loader's lock guards these. */
static bool is_enabled;
static uintptr_t library_start; /* 0 until there is one. */
static bool library_is_linked;  /* It came with the program, and so stays. */
static struct name {
    uintptr_t definition; /* In the library. */
    bool has_rival;       /* Another object defines it too. */
} names[FUNCTION_COUNT][SPELLINGS] LARGE_TABLE;

extern int PMPI_Init(void) __attribute__((weak));

static struct name *find_name(const char *text, enum mpi_function *function)
{
    *function = mpi_function_named(text);
    return *function ? &names[*function][*text == 'P'] : NULL;
}

static uintptr_t definition_of(const struct dynamic_object *object, const Elf64_Sym *symbol)
{
    bool is_defined = symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    return is_defined ? object->bias + symbol->st_value : 0;
}

static uintptr_t find_function(const struct dynamic_object *object, const char *text)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        const Elf64_Sym *symbol = &object->symbols[i];
        if (definition_of(object, symbol) && strcmp(object->names + symbol->st_name, text) == 0)
            return definition_of(object, symbol);
    }
    return 0;
}

/* Gives whether it defines any. */
static bool note_definitions(const struct dynamic_object *object)
{
    bool any = false;
    for (size_t i = 0; i < object->symbol_count; i++) {
        uintptr_t address = definition_of(object, &object->symbols[i]);
        enum mpi_function function;
        struct name *name =
            address ? find_name(object->names + object->symbols[i].st_name, &function) : NULL;
        if (name && object->start == library_start)
            name->definition = address;
        else if (name)
            name->has_rival = true;
        any |= name != NULL;
    }
    return any;
}

static void adopt_library(const struct dynamic_object *object)
{
    library_start = object->start;
    memset(names, 0, sizeof(names));
    note_definitions(object);

    for (int function = 0; function < FUNCTION_COUNT; function++)
        mpi_library.functions[function] = names[function][true].definition;
    mpi_library.type_size = (void *)find_function(object, "PMPI_Type_size");
    mpi_library.comm_size = (void *)find_function(object, "PMPI_Comm_size");
    mpi_library.comm_test_inter = (void *)find_function(object, "PMPI_Comm_test_inter");
}

/* Gives whether the slot is for an MPI function. */
static bool rebind_slot(const struct dynamic_object *object, const Elf64_Rela *relocation)
{
    uintptr_t *slot = dynamic_object_slot(object, relocation);
    const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    enum mpi_function function;
    const struct name *name = slot ? find_name(object->names + symbol->st_name, &function) : NULL;
    if (!name || !name->definition || !mpi_library.functions[function])
        return false;

    /* Until its first call, a lazy slot leads back into its own object. */
    uintptr_t target = LOAD(*slot);
    if (target == name->definition || (dynamic_object_holds(object, target) && !name->has_rival))
        dynamic_object_rebind(object, slot, mpi_wrapper_for(function));
    return true;
}

static bool rebind(const struct dynamic_object *object)
{
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(object->relocations); i++) {
        FOR_EACH(relocation, &object->relocations[i])
            any |= rebind_slot(object, relocation);
    }
    return any;
}

enum pass {
    FIND_LIBRARY,
    FIND_RIVALS,
    REBIND,
};

struct visit {
    enum pass pass;
    uintptr_t address; /* Only the object that holds it, unless 0. */
};

static bool is_within(const struct dl_phdr_info *info, uintptr_t address)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];
        if (header->p_type == PT_LOAD &&
            address - info->dlpi_addr - header->p_vaddr < header->p_memsz)
            return true;
    }
    return false;
}

/* Such as libmpichfort.so and libmpi_mpifh.so. */
static bool is_part_of_mpi(const char *path)
{
    return starts_with(basename(path), "libmpi");
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct visit *visit = context;
    struct dynamic_object object;
    if ((visit->address && !is_within(info, visit->address)) || !dynamic_object_read(&object, info))
        return false;

    if (visit->pass == FIND_LIBRARY) {
        bool found = find_function(&object, "PMPI_Init") && find_function(&object, "PMPI_Send");
        if (found)
            adopt_library(&object);
        return found;
    }
    if (object.start == library_start)
        return false;

    bool is_layer = visit->pass == FIND_RIVALS ? note_definitions(&object) && *info->dlpi_name
                                               : rebind(&object) && is_part_of_mpi(info->dlpi_name);
    if (is_layer)
        sjp_mpi_add_layer(object.start, object.end);
    return false;
}

static void take_up(uintptr_t address)
{
    dl_iterate_phdr(visit_object, &(struct visit){FIND_RIVALS, address});
    dl_iterate_phdr(visit_object, &(struct visit){REBIND, address});
}

/* The library may have been unloaded since, and another object or itself loaded in its place. */
static bool library_is_loaded(uintptr_t newcomer_start)
{
    struct loaded_object object;
    return library_start != newcomer_start && object_find(library_start, &object) &&
           object.start == library_start;
}

static NEVER_INLINE void object_loaded(uintptr_t address)
{
    struct loaded_object object;
    if (!object_find(address, &object))
        return;

    int saved_errno = errno;
    if (library_start && !library_is_linked && !library_is_loaded(object.start))
        library_start = 0;
    if (library_start)
        take_up(address);
    else if (strstr(basename(object.path), "mpi") &&
             dl_iterate_phdr(visit_object, &(struct visit){FIND_LIBRARY, address}))
        take_up(0);
    errno = saved_errno;
}

EXPORTED void __gmon_start__(void);

/*
 * Every object calls this, if there is one, once it is relocated and before its constructors. That
 * shows us what dlopen brings, where a wrapper of dlopen would change how it searches for files.
 */
__attribute__((no_sanitize("address", "thread", "undefined"))) void __gmon_start__(void)
{
    if (is_enabled)
        object_loaded(without_signature(CALLER_PC()));
}

__attribute__((constructor)) static void take_up_linked_objects(void)
{
    is_enabled = true;
    int saved_errno = errno;
    library_is_linked = PMPI_Init && dl_iterate_phdr(visit_object, &(struct visit){FIND_LIBRARY});
    if (library_is_linked)
        take_up(0);
    errno = saved_errno;
}
