#include "linux/kernel_symbols.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The list gives no sizes. A longer gap than this is the end of a section or module. */
#define LARGEST_SYMBOL_BYTES (UINT64_C(1) << 20)

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Such a name is padding or a section's edge. It ends the symbol before it, and names nothing. */
static bool is_marker(const char *name)
{
    return name[0] == '.' || name[0] == '$' ||
           (name[0] == '_' &&
            (starts_with(name, "__pfx_") || starts_with(name, "__cfi_") ||
             ends_with(name, "text_start") || ends_with(name, "text_end") ||
             !strcmp(name, "_etext") || !strcmp(name, "_einittext") || !strcmp(name, "_end")));
}

static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left;
    const struct kernel_symbol *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    /* Of aliases the last is used: a real name, and the shortest. */
    if (!a->name || !b->name)
        return !!a->name - !!b->name;
    return compare64((int64_t)strlen(b->name), (int64_t)strlen(a->name));
}

/* A line is "ADDRESS TYPE NAME", and perhaps a module. False without memory. */
static bool add_line(struct kernel_symbols *symbols, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (!address || strlen(rest) < 4 || rest[1] == 'A' || rest[1] == 'a')
        return true;

    struct kernel_symbol *symbol = ARRAY_PUSH(&symbols->by_address);
    if (!symbol)
        return false;

    *symbol = (struct kernel_symbol){.start = address, .is_code = strchr("tTwW", rest[1])};
    char *name = rest + 3;
    name[strcspn(name, " \t\n")] = '\0';
    if (is_marker(name)) {
        if (strcmp(name, "__sched_text_start") == 0)
            symbols->lock_code_start = address;
        if (strcmp(name, "__lock_text_end") == 0)
            symbols->lock_code_end = address;
        return true;
    }

    size_t length = strcspn(name, ".");
    char *copy = pool_allocate(&symbols->pool, length + 1);
    symbol->name = copy ? memcpy(copy, name, length) : NULL;
    return copy;
}

static void set_ends(struct kernel_symbols *symbols)
{
    struct kernel_symbol *items = symbols->by_address.items;
    size_t kept = 0;
    for (size_t i = 0; i < symbols->by_address.count; i++) {
        bool last = i + 1 == symbols->by_address.count;
        uint64_t size = last ? 1 : items[i + 1].start - items[i].start;
        items[i].end = items[i].start + (size > LARGEST_SYMBOL_BYTES ? BUFSIZ : size);
        if (size && items[i].name)
            items[kept++] = items[i];
    }
    symbols->by_address.count = kept;
}

int kernel_symbols_load(struct kernel_symbols *symbols, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, errno, "cannot read %s: %s", path, strerror(errno));

    bool enough_memory = true;
    char line[1024];
    while (enough_memory && fgets_unlocked(line, sizeof(line), file))
        enough_memory = add_line(symbols, line);
    fclose(file);
    if (!enough_memory) {
        kernel_symbols_free(symbols);
        return FAIL(error, ENOMEM, "out of memory while reading %s", path);
    }

    if (!symbols->by_address.count)
        return FAIL(error, EACCES,
                    "%s hides its addresses; that takes CAP_SYSLOG, and "
                    "kernel.kptr_restrict at most 1",
                    path);

    ARRAY_SORT(&symbols->by_address, compare_symbols);
    set_ends(symbols);
    return 0;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    ARRAY_FREE(&symbols->by_address);
    pool_free(&symbols->pool);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct kernel_symbol *symbol = element;
    return address < symbol->start ? -1 : address >= symbol->end;
}

const struct kernel_symbol *kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address)
{
    if (!symbols->by_address.count)
        return NULL;
    return bsearch(&address, symbols->by_address.items, symbols->by_address.count,
                   sizeof(struct kernel_symbol), compare_address);
}

struct kernel_location kernel_location_of(const struct kernel_symbols *symbols, uint64_t address,
                                          bool is_return)
{
    struct kernel_location location;
    const struct kernel_symbol *symbol = kernel_symbol_at(symbols, address - is_return);
    if (!symbol)
        snprintf(location.text, sizeof(location.text), "0x%" PRIx64, address);
    else if (address == symbol->start)
        snprintf(location.text, sizeof(location.text), "%.128s", symbol->name);
    else
        snprintf(location.text, sizeof(location.text), "%.128s+0x%" PRIx64, symbol->name,
                 address - symbol->start);
    return location;
}
