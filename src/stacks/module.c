#include "stacks/module.h"

#include "base/hash.h"
#include "base/text.h"
#include "stacks/go_tables.h"

#include <assert.h>
#include <dwarf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OUR_MACHINE EM_X86_64
#else
#define OUR_MACHINE EM_AARCH64
#endif

enum {
    KEPT_FILES_LIMIT = 64
};

static struct pool pool;
static struct map by_identity;
static struct map by_name; /* Answers of module_find. */
static ARRAY(struct module *) modules;
static uint64_t open_files;

void *module_allocate(size_t size)
{
    return pool_allocate(&pool, size);
}

const char *module_text(const char *text)
{
    const char *kept = pool_intern(&pool, text, PATH_MAX);
    return kept ? kept : "";
}

static struct file_identity identity_of(const struct stat *status)
{
    return (struct file_identity){
        status->st_dev, status->st_ino, status->st_size,
        (int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec)};
}

static bool is_still(const struct module *module, const struct stat *status)
{
    struct file_identity now = identity_of(status);
    return memcmp(&now, &module->identity, sizeof(now)) == 0;
}

static struct module *make_module(const char *path)
{
    struct module *module = module_allocate(sizeof(*module));
    if (!module || !ARRAY_APPEND(&modules, module))
        return NULL;
    *module = (struct module){.path = module_text(path), .root = "", .descriptor = -1};
    return module;
}

static int64_t *slot_of(const struct file_identity *identity)
{
    return map_at(&by_identity, identity->inode, hash_bytes(identity, sizeof(*identity)));
}

struct module *module_adopt(int descriptor, const char *path, const char *root)
{
    struct stat status;
    struct module *module = NULL;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        struct file_identity identity = identity_of(&status);
        int64_t *slot = slot_of(&identity);
        if (slot && known(*slot)) {
            module = (struct module *)*slot;
        } else if (slot && (module = make_module(path))) {
            module->identity = identity;
            if (*root && (stat(path, &status) != 0 || !is_still(module, &status)))
                module->root = module_text(root);
            *slot = (int64_t)module;
        }
    }

    if (module && module->descriptor < 0) {
        module->descriptor = descriptor;
        open_files++;
    } else {
        close(descriptor);
    }
    if (module)
        module->users++;
    return module;
}

struct module *module_adopt_image(char *image, size_t size, const char *path)
{
    struct module *module = make_module(path);
    if (!module) {
        free(image);
        return NULL;
    }
    module->image = image;
    module->identity.size = (int64_t)size;
    module->users = 1;
    return module;
}

void module_release(struct module *module)
{
    static int kept_files;
    assert(module->users > 0);
    if (--module->users > 0 || module->descriptor < 0)
        return;

    /* The lines of a file that was deleted, or is a container's, can be had in no other way. */
    struct stat status;
    if (module->has_lines && kept_files < KEPT_FILES_LIMIT &&
        (stat(module->path, &status) != 0 || status.st_ino != module->identity.inode)) {
        kept_files++;
        module->users++;
        return;
    }
    close(module->descriptor);
    module->descriptor = -1;
    open_files--;
}

bool module_may_hold_more(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && open_files < limit.rlim_cur / 4;
}

int open_regular(const char *path)
{
    struct stat status;
    bool regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return regular ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

int module_open(const struct module *module)
{
    if (!module->identity.inode)
        return -1;
    int descriptor = module->descriptor >= 0 ? fcntl(module->descriptor, F_DUPFD_CLOEXEC, 0)
                                             : open_regular(module->path);
    struct stat status;
    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && is_still(module, &status)))
        return descriptor;
    close(descriptor);
    return -1;
}

size_t module_read(const struct module *module, uint64_t address, void *to, size_t size)
{
    FOR_EACH(segment, &module->segments) {
        uint64_t inside = address - segment->p_vaddr;
        uint64_t offset = segment->p_offset + inside;
        if (inside >= segment->p_filesz || offset >= (uint64_t)module->identity.size)
            continue;
        uint64_t left = module->identity.size - offset;
        size = size < left ? size : left;
        if (module->image) {
            memcpy(to, module->image + offset, size);
            return size;
        }

        int descriptor = module->descriptor >= 0 ? module->descriptor : module_open(module);
        ssize_t length = pread(descriptor, to, size, (off_t)offset);
        if (descriptor >= 0 && descriptor != module->descriptor)
            close(descriptor);
        return max64(length, 0);
    }
    return 0;
}

int extent_compare(const void *left, const void *right)
{
    const struct extent *a = left;
    const struct extent *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

const void *extent_before(const void *elements, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (((const struct extent *)((const char *)elements + middle * size))->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (const char *)elements + (low - 1) * size : NULL;
}

/* Every toolchain gives a function's start and size as two 32-bit words, the first relative. */
static void read_functions(struct module *module, Elf *elf, Elf_Data *data, uint64_t address)
{
    const unsigned char *identification = (const unsigned char *)elf_getident(elf, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; data && data->d_buf && identification &&
                                 !dwarf_next_cfi(identification, data, true, at, &next, &entry);
         at = next) {
        int32_t words[2];
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof(words))
            continue;
        memcpy(words, entry.fde.start, sizeof(words));
        uint64_t start = address + (entry.fde.start - (const uint8_t *)data->d_buf) + words[0];
        if (words[1] > 0)
            ARRAY_APPEND(&module->functions, {start, start + words[1]});
    }
    ARRAY_SORT(&module->functions, extent_compare);
}

/* Without section headers, .eh_frame is found through its index, and runs to its segment's end. */
static void read_functions_by_index(struct module *module, Elf *elf, uint64_t index_address)
{
    int32_t words[2];
    if (module_read(module, index_address, words, sizeof(words)) != sizeof(words))
        return;
    uint64_t address = index_address + sizeof(*words) + words[1];
    FOR_EACH(segment, &module->segments) {
        uint64_t inside = address - segment->p_vaddr;
        if (inside < segment->p_filesz) {
            read_functions(module, elf,
                           elf_getdata_rawchunk(elf, (int64_t)(segment->p_offset + inside),
                                                segment->p_filesz - inside, ELF_T_BYTE),
                           address);
            return;
        }
    }
}

static void read_build_id(struct module *module, Elf *elf, const GElf_Phdr *notes)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)notes->p_offset, notes->p_filesz,
                                          notes->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name;
    size_t bytes;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &bytes));) {
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
            memcmp((char *)data->d_buf + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
            continue;
        module->build_id.size = min64(note.n_descsz, BUILD_ID_LIMIT_BYTES);
        memcpy(module->build_id.bytes, (char *)data->d_buf + bytes, module->build_id.size);
        module->build_id_address = notes->p_vaddr + bytes;
    }
}

static void read_sections(struct module *module, Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || header.sh_type == SHT_NOBITS)
            continue;
        if (!strcmp(name, ".eh_frame") && !module->functions.count)
            read_functions(module, elf, elf_rawdata(section, NULL), header.sh_addr);
        module->has_lines |= !strcmp(name, ".debug_line") || !strcmp(name, ".gopclntab");
        module->is_go |= !strcmp(name, ".go.buildinfo") || !strcmp(name, ".gopclntab");
    }
}

static bool read_elf(struct module *module, Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_machine != OUR_MACHINE ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    module->entry = header.e_entry;

    uint64_t index_address = 0;
    GElf_Phdr segment;
    for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            ARRAY_APPEND(&module->segments, segment);
        if (segment.p_type == PT_NOTE && !module->build_id.size)
            read_build_id(module, elf, &segment);
        if (segment.p_type == PT_GNU_EH_FRAME)
            index_address = segment.p_vaddr;
    }

    read_sections(module, elf);
    if (!module->functions.count && index_address)
        read_functions_by_index(module, elf, index_address);
    module->tables = dwarf_getcfi_elf(elf);
    module->go = module->is_go ? go_tables_read(module, elf) : NULL;
    return true;
}

bool module_parse(struct module *module)
{
    if (module->loaded)
        return !module->problem;
    module->loaded = true;
    if (!module->image && module->descriptor < 0) {
        module->problem = "it is gone";
        return false;
    }

    /* It may have been touched since it was opened. */
    struct stat status;
    if (!module->image && fstat(module->descriptor, &status) == 0)
        module->identity = identity_of(&status);
    elf_version(EV_CURRENT);
    Elf *elf = module->image ? elf_memory(module->image, module->identity.size)
                             : elf_begin(module->descriptor, ELF_C_READ, NULL);
    if (!elf || !read_elf(module, elf))
        module->problem = "it cannot be read";

    /* The tables keep it. */
    if (module->tables)
        elf_cntl(elf, ELF_C_FDDONE);
    else
        elf_end(elf);
    return !module->problem;
}

static bool is_meant(const struct module *module, const struct build_id *build_id,
                     const struct file_identity *identity)
{
    if (build_id && build_id->size)
        return build_id->size <= module->build_id.size &&
               memcmp(build_id->bytes, module->build_id.bytes, build_id->size) == 0;
    return !identity || memcmp(identity, &module->identity, sizeof(*identity)) == 0;
}

static struct module *search(const char *path, const struct build_id *build_id,
                             const struct file_identity *identity)
{
    int descriptor = open_regular(path);
    struct module *present = descriptor >= 0 ? module_adopt(descriptor, path, "") : NULL;
    if (present) {
        module_parse(present);
        module_release(present);
        if (is_meant(present, build_id, identity))
            return present;
    }

    /* It may have been read while it was still there. */
    bool is_certain = identity || (build_id && build_id->size);
    FOR_EACH(each, &modules) {
        if (is_certain && (*each)->loaded && is_meant(*each, build_id, identity))
            return *each;
    }

    struct module *missing = make_module(path);
    if (missing) {
        missing->loaded = true;
        missing->problem = present ? "it has changed since" : "it is gone";
    }
    return missing;
}

struct module *module_find(const char *path, const struct build_id *build_id,
                           const struct file_identity *identity)
{
    assert(!build_id || build_id->size <= BUILD_ID_LIMIT_BYTES);
    path = module_text(path);
    uint64_t which = hash_pair(build_id ? hash_bytes(build_id->bytes, build_id->size) : 0,
                               identity ? hash_bytes(identity, sizeof(*identity)) : 0);
    int64_t *slot = map_at(&by_name, (uintptr_t)path, which);
    if (slot && !known(*slot))
        *slot = (int64_t)search(path, build_id, identity);
    return slot ? (struct module *)*slot : NULL;
}

bool module_is_libc(const struct module *module)
{
    static const char *const prefixes[] = {"libc.so", "libc-2.", "libpthread", "ld-linux"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(basename(module->path), prefixes[i]))
            return true;
    }
    return false;
}

bool module_is_system(const struct module *module)
{
    return module && (module_is_libc(module) || starts_with(basename(module->path), "libsojourn"));
}
