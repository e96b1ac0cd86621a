#include "stacks/debug_files.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static int find_mapped(Dwfl_Module *reported, void **data, const char *name, Dwarf_Addr base,
                       char **path, Elf **elf)
{
    (void)reported, (void)name, (void)base, (void)path;
    struct module *module = *data;
    if (module->image)
        *elf = elf_memory(module->image, module->identity.size);
    return module_open(module);
}

static int find_copied(Dwfl_Module *reported, void **data, const char *name, Dwarf_Addr base,
                       char **path, Elf **elf)
{
    int descriptor = find_mapped(reported, data, name, base, path, elf);
    if (descriptor >= 0)
        *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    return descriptor;
}

/* One that is left from an earlier build would give wrong names. */
static bool belongs(const struct module *module, int descriptor, GElf_Word checksum)
{
    if (module->build_id.size) {
        Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
        const void *bytes;
        bool same = elf && dwelf_elf_gnu_build_id(elf, &bytes) >= (ssize_t)module->build_id.size &&
                    memcmp(bytes, module->build_id.bytes, module->build_id.size) == 0;
        elf_end(elf);
        return same;
    }

    uint8_t block[16 << 10];
    uLong sum = 0;
    ssize_t length;
    for (off_t at = 0; (length = pread(descriptor, block, sizeof(block), at)) > 0; at += length)
        sum = crc32(sum, block, (uInt)length);
    return sum == checksum;
}

/* Where gdb looks. False if there is no such place. */
static bool find_place(const struct module *module, const char *root, const char *link, int which,
                       char path[PATH_MAX])
{
    static const char *const around[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    if (which > 0) {
        int folder = (int)(basename(module->path) - module->path);
        return link && snprintf(path, PATH_MAX, "%s%s%.*s%s%s", root, around[which - 1][0], folder,
                                module->path, around[which - 1][1], link) < PATH_MAX;
    }

    char id[2 * BUILD_ID_LIMIT_BYTES + 1] = "00";
    for (size_t i = 0; i < module->build_id.size; i++)
        snprintf(id + 2 * i, 3, "%02x", module->build_id.bytes[i]);
    snprintf(path, PATH_MAX, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2);
    return module->build_id.size;
}

/* libdw's own search ends by loading a client for debuginfod, and by asking its servers. */
static int find_separate(Dwfl_Module *reported, void **data, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)reported, (void)name, (void)base, (void)file;
    const struct module *module = *data;
    /* Asked for the file that dwz shares between modules: libdw finds that by itself later. */
    if (link && !checksum)
        return -1;

    for (int i = 0; i < (*module->root ? 8 : 4); i++) {
        char path[PATH_MAX];
        bool exists = find_place(module, i < 4 ? module->root : "", link, i % 4, path);
        int descriptor = exists && strcmp(path, module->path) != 0 ? open_regular(path) : -1;
        if (descriptor >= 0 && belongs(module, descriptor, checksum)) {
            *found = strdup(path);
            return descriptor;
        }
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

Dwfl_Module *debug_files_open(struct module *module, bool mapped, Dwfl **session)
{
    static const Dwfl_Callbacks callbacks[] = {
        {.find_elf = find_copied, .find_debuginfo = find_separate},
        {.find_elf = find_mapped, .find_debuginfo = find_separate},
    };
    *session = module->problem || !module->segments.count ? NULL : dwfl_begin(&callbacks[mapped]);
    if (!*session)
        return NULL;

    /* At its own addresses. */
    const GElf_Phdr *first = module->segments.items;
    Dwfl_Module *reported =
        dwfl_report_module(*session, module->path, first->p_vaddr & -first->p_align, UINT64_MAX);
    dwfl_report_end(*session, NULL, NULL);
    void **data;
    if (reported && dwfl_module_info(reported, &data, NULL, NULL, NULL, NULL, NULL, NULL))
        *data = module;
    return reported;
}
