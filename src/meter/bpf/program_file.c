#include "meter/bpf/program_file.h"

#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
#ifdef __aarch64__
    OUR_MACHINE = EM_AARCH64,
    DWARF_STACK_REGISTER = 31,
    CALL_PUSHES_BYTES = 0,
#else
    OUR_MACHINE = EM_X86_64,
    DWARF_STACK_REGISTER = 7,
    CALL_PUSHES_BYTES = 8,
#endif
    OLD_VERSION = 0x8000, /* In a symbol's version: new programs are not linked to it. */
};

int program_file_open(struct program_file *file, const char *path, struct error *error)
{
    *file = (struct program_file){path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
        return FAIL(error, errno, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(file->status.st_mode))
        return FAIL(error, ENOEXEC, "%s is not a program or a library", path);
    return 0;
}

int program_file_read(struct program_file *file, struct error *error)
{
    elf_version(EV_CURRENT);
    /* Not mapped, since it may be cut short while we read. */
    file->elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
    const Elf64_Ehdr *header = elf64_getehdr(file->elf);
    if (!header || header->e_machine != OUR_MACHINE || header->e_type == ET_REL)
        return FAIL(error, ENOEXEC, "%s is not a program or a library for this machine",
                    file->path);
    file->frames = dwarf_getcfi_elf(file->elf);
    return 0;
}

void program_file_close(struct program_file *file)
{
    dwarf_cfi_end(file->frames);
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
}

static const char *section_name(Elf *elf, const Elf64_Shdr *header)
{
    size_t names;
    const char *name = header && elf_getshdrstrndx(elf, &names) == 0
                           ? elf_strptr(elf, names, header->sh_name)
                           : NULL;
    return name ? name : "";
}

static Elf_Scn *find_section(Elf *elf, const char *name)
{
    Elf_Scn *section = elf_nextscn(elf, NULL);
    while (section && strcmp(section_name(elf, elf64_getshdr(section)), name) != 0)
        section = elf_nextscn(elf, section);
    return section;
}

/* Gives how many different symbols have the name: 0, 1 or more. */
static int search_table(Elf *elf, const char *table, Elf_Data *versions, const char *function,
                        GElf_Sym *found)
{
    Elf_Scn *section = find_section(elf, table);
    Elf_Data *symbols = elf_getdata(section, NULL);
    int count = 0;
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, elf64_getshdr(section)->sh_link, symbol.st_name);
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        if (!name || strcmp(name, function) != 0 || symbol.st_shndx == SHN_UNDEF ||
            version & OLD_VERSION)
            continue;
        count += !count || symbol.st_value != found->st_value;
        *found = symbol;
    }
    return count;
}

int program_file_find(const struct program_file *file, const char *function, uint64_t *address,
                      struct error *error)
{
    GElf_Sym symbol = {0};
    Elf_Data *versions = elf_getdata(find_section(file->elf, ".gnu.version"), NULL);
    int count = search_table(file->elf, ".dynsym", versions, function, &symbol);
    if (!count)
        count = search_table(file->elf, ".symtab", NULL, function, &symbol);
    if (count > 1)
        return FAIL(error, EINVAL, "%s has several functions named '%s'", file->path, function);
    if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
        return FAIL(error, EINVAL,
                    "'%s' in %s only chooses a function for the CPU when a program starts; name "
                    "that one",
                    function, file->path);
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
        !known(program_file_offset(file, symbol.st_value)))
        return FAIL(error, ENOENT,
                    "found no function '%s' in %s; `nm` or `nm -D` lists what it has", function,
                    file->path);
    *address = symbol.st_value;
    return 0;
}

int64_t program_file_offset(const struct program_file *file, uint64_t address)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == SHT_PROGBITS && header->sh_flags & SHF_EXECINSTR &&
            address - header->sh_addr < header->sh_size &&
            !strstr(section_name(file->elf, header), "plt"))
            return (int64_t)(address - header->sh_addr + header->sh_offset);
    }
    return UNKNOWN;
}

/* Compilers give a range as two 32-bit numbers, of which the first counts from its own address. */
static bool has_usual_encoding(const struct program_file *file, Elf_Data *table,
                               const Dwarf_FDE *description)
{
    Dwarf_CFI_Entry common;
    Dwarf_Off next;
    if (dwarf_next_cfi(elf64_getehdr(file->elf)->e_ident, table, true, description->CIE_pointer,
                       &next, &common) != 0 ||
        !dwarf_cfi_cie_p(&common) || !common.cie.augmentation_data_size)
        return false;
    return common.cie.augmentation_data[common.cie.augmentation_data_size - 1] ==
           (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

bool program_file_range(const struct program_file *file, uint64_t address, struct code_range *range)
{
    Elf_Scn *section = find_section(file->elf, ".eh_frame");
    Elf_Data *table = elf_rawdata(section, NULL);
    const unsigned char *identity = elf64_getehdr(file->elf)->e_ident;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0;
         table && table->d_buf && dwarf_next_cfi(identity, table, true, at, &at, &entry) == 0;) {
        int32_t numbers[2];
        if (dwarf_cfi_cie_p(&entry) || entry.fde.start + sizeof(numbers) > entry.fde.end)
            continue;
        memcpy(numbers, entry.fde.start, sizeof(numbers));
        uint64_t base =
            elf64_getshdr(section)->sh_addr + (entry.fde.start - (uint8_t *)table->d_buf);
        *range = (struct code_range){base + numbers[0], (uint32_t)numbers[1]};
        if (address - range->start < range->size && has_usual_encoding(file, table, &entry.fde))
            return true;
    }
    return false;
}

bool program_file_is_frameless(const struct program_file *file, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t length = 0;
    bool frameless = dwarf_cfi_addrframe(file->frames, address, &frame) == 0 &&
                     dwarf_frame_cfa(frame, &rule, &length) == 0 && length == 1 &&
                     rule->atom == DW_OP_bregx && rule->number == DWARF_STACK_REGISTER &&
                     rule->number2 == CALL_PUSHES_BYTES;
    free(frame);
    return frameless;
}
