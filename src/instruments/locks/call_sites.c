#include "instruments/locks/call_sites.h"

#include "base/hash.h"
#include "stacks/symbols.h"
#include "stacks/symbols_names.h"

#include <inttypes.h>
#include <stdio.h>

#define CRITICAL_PREFIX ".gomp_critical_user_"

enum {
    PLACE_LIMIT = 4 * (STACK_DEPTH_LIMIT + SITE_FRAMES)
};

void lock_namer_prepare(struct lock_namer *namer)
{
    SEGMENT_FOR_EACH(module_record, module, namer->image, RECORD_MODULE) {
        if (!memchr(module->path, '\0', record_bytes(&module->head) - sizeof(*module)))
            continue;
        const struct module_record **slot = ARRAY_PUSH(&namer->modules);
        if (slot)
            *slot = module;
        namer->profile->out_of_memory |= !slot;
    }
    SEGMENT_FOR_EACH(lock_name_record, name, namer->image, RECORD_LOCK_NAME) {
        int64_t *slot = map_at(&namer->names, name->address, 0);
        if (slot)
            *slot = (int64_t)profile_text_cut(namer->profile, name->text,
                                              record_bytes(&name->head) - sizeof(*name));
        namer->profile->out_of_memory |= !slot;
    }
}

void lock_namer_free(struct lock_namer *namer)
{
    ARRAY_FREE(&namer->modules);
    map_free(&namer->names);
    map_free(&namer->texts);
}

static const struct module_record *module_at(const struct lock_namer *namer, uint64_t address,
                                             uint32_t as_of)
{
    for (size_t i = namer->modules.count; i-- > 0;) {
        const struct module_record *module = namer->modules.items[i];
        if (module->head.offset < as_of && address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

static struct symbol_file *file_of(struct lock_namer *namer, const struct module_record *module)
{
    int64_t *slot = map_at(&namer->texts, module->head.offset, 0);
    if (!slot || known(*slot))
        return slot ? (struct symbol_file *)*slot : NULL;
    char id[2 * MODULE_ID_BYTES + 1] = "";
    for (size_t i = 0; i < module->id_size && i < MODULE_ID_BYTES; i++)
        snprintf(id + 2 * i, 3, "%02x", module->id[i]);
    struct symbol_file *file = symbols_file(module->path, id);
    if (file && symbols_problem(file))
        profile_warn(namer->profile, "the locks in %s have no names: %s.", module->path,
                     symbols_problem(file));
    *slot = (int64_t)file;
    return file;
}

static bool is_named(const struct module_record *module, const char *prefix)
{
    return strncmp(basename(module->path), prefix, strlen(prefix)) == 0;
}

static size_t find_places(struct lock_namer *namer, const uint64_t *frames, size_t count,
                          uint32_t as_of, struct place found[PLACE_LIMIT])
{
    size_t total = 0;
    for (size_t i = 0; i < count && frames[i] && total < PLACE_LIMIT; i++) {
        const struct module_record *module = module_at(namer, frames[i], as_of);
        if (module && is_named(module, "libsojourn"))
            continue;
        struct symbol_file *file = module ? file_of(namer, module) : NULL;
        if (!file) {
            const char *text = profile_format(namer->profile, "0x%" PRIx64, frames[i]);
            found[total++] = (struct place){text, text};
            continue;
        }
        /* libc ends every stack, and unpacking its lines would add 100 ms to every run. */
        unsigned flags = PLACE_RETURN | (is_named(module, "libc.so") ? PLACE_NO_LINES : 0);
        const struct place *places;
        size_t inlined = symbols_places(file, frames[i] - module->bias, flags, &places);
        for (size_t j = 0; j < inlined && total < PLACE_LIMIT; j++)
            found[total++] = places[j];
    }
    return total;
}

static int64_t describe_stack(struct lock_namer *namer, const uint64_t *frames, size_t count,
                              size_t depth, uint32_t as_of)
{
    struct place places[PLACE_LIMIT];
    size_t total = find_places(namer, frames, count, as_of, places);
    size_t first = 0;
    while (first + 1 < total && name_is_lock_wrapper(places[first].function))
        first++;

    int64_t stack = UNKNOWN;
    for (size_t i = total < first + depth ? total : first + depth; i-- > first;) {
        struct frame frame = call_site_parse(&namer->profile->pool, places[i].text);
        frame.kind = FRAME_NATIVE;
        stack = profile_stack(namer->profile, profile_frame(namer->profile, &frame), stack);
    }
    return stack;
}

int64_t lock_namer_stack(struct lock_namer *namer, const uint64_t *frames, size_t count,
                         size_t depth, uint32_t as_of)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count && frames[i]; i++)
        hash = hash_pair(hash_pair(hash, frames[i]), (uintptr_t)module_at(namer, frames[i], as_of));
    int64_t earlier = map_get(&namer->texts, hash, depth);
    if (known(earlier))
        return earlier;
    int64_t stack = describe_stack(namer, frames, count, depth, as_of);
    int64_t *slot = map_at(&namer->texts, hash, depth);
    if (slot)
        *slot = stack;
    return stack;
}

const char *lock_namer_site(struct lock_namer *namer, int64_t stack)
{
    struct profile *profile = namer->profile;
    return known(stack) ? call_site_text(&profile->pool, stack_frame(profile, stack)) : NULL;
}

const char *lock_namer_address(struct lock_namer *namer, uint64_t address)
{
    return address < STAND_IN_ADDRESSES ? NULL
                                        : profile_format(namer->profile, "0x%" PRIx64, address);
}

const char *lock_namer_lock(struct lock_namer *namer, uint64_t address,
                            const struct lock_record *record)
{
    static const char *const stand_ins[STAND_IN_ADDRESSES] = {
        [ADDRESS_OF_OTHERS] = "(other locks)",      [ADDRESS_OF_CRITICAL] = "omp critical",
        [ADDRESS_OF_ATOMIC] = "omp atomic",         [ADDRESS_OF_TEAM_BARRIER] = "omp barrier",
        [ADDRESS_OF_TEAM_END] = "omp end parallel",
    };
    struct profile *profile = namer->profile;
    if (address < STAND_IN_ADDRESSES)
        return profile_text(profile, stand_ins[address]);
    int64_t given = map_get(&namer->names, address, 0);
    if (known(given))
        return (const char *)given;
    const struct module_record *module = module_at(namer, address, record->head.offset);
    struct symbol_file *file = module ? file_of(namer, module) : NULL;
    const char *variable = file ? symbols_variable(file, address - module->bias) : NULL;
    if (variable && strncmp(variable, CRITICAL_PREFIX, strlen(CRITICAL_PREFIX)) == 0)
        return profile_format(profile, "omp critical(%s)", variable + strlen(CRITICAL_PREFIX));
    if (variable)
        return profile_text(profile, variable);
    const char *origin = lock_namer_site(
        namer, lock_namer_stack(namer, record->origin, ORIGIN_FRAMES, 1, record->head.offset));
    if (origin)
        return profile_format(profile, "init@%s", origin);
    if (module)
        return profile_format(profile, "%s+0x%" PRIx64, basename(module->path),
                              address - module->bias);
    return lock_namer_address(namer, address);
}
