#include "instruments/locks/call_sites.h"

#include "base/hash.h"
#include "base/text.h"
#include "stacks/names.h"
#include "stacks/symbols.h"

#include <inttypes.h>
#include <stdio.h>

#define CRITICAL_PREFIX ".gomp_critical_user_"

enum {
    FRAME_LIMIT = 4 * (STACK_DEPTH_LIMIT + SITE_FRAMES)
};

void lock_namer_prepare(struct lock_namer *namer)
{
    SEGMENT_FOR_EACH(module_record, module, namer->image, RECORD_MODULE) {
        if (memchr(module->path, '\0', record_bytes(&module->head) - sizeof(*module)))
            namer->profile->out_of_memory |= !ARRAY_APPEND(&namer->modules, module);
    }

    SEGMENT_FOR_EACH(lock_name_record, name, namer->image, RECORD_LOCK_NAME) {
        const char *text =
            profile_text_cut(namer->profile, name->text, record_bytes(&name->head) - sizeof(*name));
        namer->profile->out_of_memory |= !map_put(&namer->names, name->address, 0, (int64_t)text);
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

static struct module *file_of(struct lock_namer *namer, const struct module_record *module)
{
    int64_t *slot = map_at(&namer->texts, module->head.offset, 0);
    if (!slot || known(*slot))
        return slot ? (struct module *)*slot : NULL;

    struct build_id id = {module->id_size < MODULE_ID_BYTES ? module->id_size : MODULE_ID_BYTES};
    memcpy(id.bytes, module->id, id.size);
    struct module *file = module_find(module->path, &id, NULL);
    if (file && file->problem)
        profile_warn(namer->profile, "the locks in %s have no names: %s.", module->path,
                     file->problem);
    *slot = (int64_t)file;
    return file;
}

/* The frames at a return address, innermost first. None of them is ours. */
static size_t find_frames(struct lock_namer *namer, uint64_t pc, uint32_t as_of,
                          struct frame found[INLINE_LIMIT])
{
    const struct module_record *module = module_at(namer, pc, as_of);
    if (module && starts_with(basename(module->path), "libsojourn"))
        return 0;
    struct module *file = module ? file_of(namer, module) : NULL;
    if (!file) {
        *found = (struct frame){profile_format(namer->profile, "0x%" PRIx64, pc), .offset = UNKNOWN,
                                .kind = FRAME_NATIVE};
        return 1;
    }

    uint64_t address = pc - module->bias;
    unsigned flags = SYMBOL_RETURN | SYMBOL_BRIEF;
    const char *name = symbols_function(file, address, flags);
    struct extent extent = {0};
    if (name)
        symbols_extent(file, address - 1, &extent);
    struct frame function = {name ? name : basename(module->path), module->path,
                             .offset = (int64_t)(address - extent.start), .kind = FRAME_NATIVE};
    return symbols_frames(file, address, flags, &function, found);
}

static int64_t describe_stack(struct lock_namer *namer, const uint64_t *pcs, size_t count,
                              size_t depth, uint32_t as_of)
{
    struct frame frames[FRAME_LIMIT + INLINE_LIMIT];
    size_t total = 0;
    for (size_t i = 0; i < count && pcs[i] && total < FRAME_LIMIT; i++)
        total += find_frames(namer, pcs[i], as_of, frames + total);

    size_t first = 0;
    while (first + 1 < total && name_is_lock_wrapper(frames[first].function))
        first++;

    int64_t stack = UNKNOWN;
    for (size_t i = total < first + depth ? total : first + depth; i-- > first;)
        stack = profile_stack(namer->profile, profile_frame(namer->profile, &frames[i]), stack);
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
    map_put(&namer->texts, hash, depth, stack);
    return stack;
}

const char *lock_namer_site(struct lock_namer *namer, int64_t stack)
{
    struct profile *profile = namer->profile;
    return known(stack) ? call_site_text(&profile->pool, stack_frame(profile, stack)) : NULL;
}

const char *lock_namer_address(struct lock_namer *namer, uint64_t address)
{
    return address < PSEUDO_ADDRESSES ? NULL
                                      : profile_format(namer->profile, "0x%" PRIx64, address);
}

const char *lock_namer_lock(struct lock_namer *namer, uint64_t address,
                            const struct lock_record *record)
{
    static const char *const pseudo_names[PSEUDO_ADDRESSES] = {
        [ADDRESS_OF_OTHERS] = "(other locks)",      [ADDRESS_OF_CRITICAL] = "omp critical",
        [ADDRESS_OF_ATOMIC] = "omp atomic",         [ADDRESS_OF_TEAM_BARRIER] = "omp barrier",
        [ADDRESS_OF_TEAM_END] = "omp end parallel",
    };
    struct profile *profile = namer->profile;
    if (address < PSEUDO_ADDRESSES)
        return profile_text(profile, pseudo_names[address]);

    int64_t given = map_get(&namer->names, address, 0);
    if (known(given))
        return (const char *)given;

    const struct module_record *module = module_at(namer, address, record->head.offset);
    struct module *file = module ? file_of(namer, module) : NULL;
    const char *variable = file ? symbols_variable(file, address - module->bias) : NULL;
    if (starts_with(variable, CRITICAL_PREFIX))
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
