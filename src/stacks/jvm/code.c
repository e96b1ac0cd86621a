/* The JVM's code cache: from an address to its compiled method, and the methods inlined there. */
#include "stacks/jvm/jvm.h"

#include "model/records/stack.h"

#include <stdio.h>
#include <string.h>

/* Compiled code is freed, and its place used again, only well after it was last on a stack. */
#define CODE_TRUSTED_NS (50 * NS_PER_MS)

enum {
    FREE_SEGMENT = 0xff,
    HOP_LIMIT = 4096,
    SCOPE_LIMIT = 128,
    BLOB_NAME_BYTES = 64,
};

/* The parts of a compiled method. A point maps an address to a scope, which names its caller's. */
struct compiled_method {
    uint64_t code;
    uint64_t deoptimizer;
    struct extent points;
    uint64_t scopes;
    uint64_t metadata;
};

bool jvm_find_code(struct jvm *jvm)
{
    const int64_t *at = jvm->layout.facts;
    uint64_t list = jvm_static(jvm, JVM_HEAPS, 8);
    uint64_t count = jvm_field(jvm, list, JVM_LIST_LENGTH, 4);
    for (uint64_t i = 0; i < count && i < CODE_HEAP_LIMIT; i++) {
        uint64_t heap = jvm_read(jvm, jvm_pointer(jvm, list, JVM_LIST_DATA) + 8 * i, 8);
        jvm->heaps[i] = (struct code_heap){
            {jvm_pointer(jvm, heap + at[JVM_HEAP_MEMORY], JVM_SPACE_LOW),
             jvm_pointer(jvm, heap + at[JVM_HEAP_MEMORY], JVM_SPACE_HIGH)},
            jvm_pointer(jvm, heap + at[JVM_HEAP_MAP], JVM_SPACE_LOW),
            jvm_field(jvm, heap, JVM_HEAP_SHIFT, 4) % 32,
        };
    }

    uint64_t queue = jvm_static(jvm, JVM_INTERPRETER, 8);
    jvm->interpreter.start = jvm_pointer(jvm, queue, JVM_QUEUE_START);
    jvm->interpreter.end = jvm->interpreter.start + jvm_field(jvm, queue, JVM_QUEUE_BYTES, 4);
    jvm->call_stub_return = jvm_static(jvm, JVM_CALL_STUB_RETURN, 8);

    /* Once there is a Java thread, the interpreter has given back the room that it did not use. */
    bool has_threads = jvm_static(jvm, JVM_FIRST_THREAD, 8) ||
                       jvm_field(jvm, jvm_static(jvm, JVM_THREADS, 8), JVM_THREADS_LENGTH, 4);
    return count && jvm->interpreter.start && jvm->call_stub_return && has_threads;
}

const struct code_heap *jvm_code_heap(const struct jvm *jvm, uint64_t pc)
{
    for (size_t i = 0; i < CODE_HEAP_LIMIT; i++) {
        if (extent_has(&jvm->heaps[i].extent, pc))
            return &jvm->heaps[i];
    }
    return NULL;
}

static uint64_t find_blob(const struct jvm *jvm, uint64_t pc)
{
    const struct code_heap *heap = jvm_code_heap(jvm, pc);
    uint64_t segment = (pc - heap->extent.start) >> heap->shift;
    for (int hops = 0; hops < HOP_LIMIT; hops++) {
        uint64_t back = jvm_read(jvm, heap->map + segment, 1);
        if (back == FREE_SEGMENT || back > segment)
            return 0;
        uint64_t block = heap->extent.start + (segment << heap->shift);
        if (!back)
            return jvm_field(jvm, block, JVM_BLOCK_USED, 1)
                       ? block + jvm->layout.facts[JVM_BLOCK_BYTES]
                       : 0;
        segment -= back;
    }
    return 0;
}

static struct compiled_method find_parts(const struct jvm *jvm, uint64_t blob)
{
    uint64_t points = jvm_field(jvm, blob, JVM_CODE_POINTS, 4);
    if (jvm->layout.version < SINCE_SMALL_BLOBS)
        return (struct compiled_method){
            jvm_pointer(jvm, blob, JVM_BLOB_CODE),
            jvm_pointer(jvm, blob, JVM_CODE_DEOPTIMIZER),
            {blob + points, blob + jvm_field(jvm, blob, JVM_CODE_DEPENDENCIES, 4)},
            jvm_pointer(jvm, blob, JVM_CODE_SCOPES),
            blob + jvm_field(jvm, blob, JVM_CODE_METADATA, 4),
        };

    uint64_t data = jvm_pointer(jvm, blob, JVM_CODE_IMMUTABLE);
    uint64_t scopes = data + jvm_field(jvm, blob, JVM_CODE_SCOPES_OFFSET, 4);
    uint64_t mutable = jvm_pointer(jvm, blob, JVM_BLOB_MUTABLE);
    return (struct compiled_method){
        blob + jvm_field(jvm, blob, JVM_BLOB_CODE_OFFSET, 4),
        blob + jvm_field(jvm, blob, JVM_CODE_DEOPTIMIZER, 4),
        {data + points, scopes},
        scopes,
        mutable ? mutable + jvm_field(jvm, blob, JVM_BLOB_RELOCATION_BYTES, 4)
                : blob + jvm_field(jvm, blob, JVM_BLOB_DATA_OFFSET, 4) +
                      jvm_field(jvm, blob, JVM_CODE_METADATA, 2),
    };
}

/* A point describes the instructions that end at it, so this is the first at or after `offset`. */
static uint64_t find_point(const struct jvm *jvm, const struct extent *points, int64_t offset)
{
    uint64_t size = jvm->layout.facts[JVM_POINT_BYTES];
    uint64_t count = (points->end - points->start) / size;
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)jvm_field(jvm, points->start + middle * size, JVM_POINT_PC, 4) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? points->start + low * size : 0;
}

static bool add_frame(struct jvm *jvm, struct code_site *site, const struct frame *frame)
{
    bool added = frame && ARRAY_APPEND(&jvm->inlined, frame);
    site->frame_count += added;
    return added;
}

static bool add_scopes(struct jvm *jvm, struct code_site *site, const struct compiled_method *parts,
                       uint32_t scope)
{
    while (scope && site->frame_count < SCOPE_LIMIT) {
        struct byte_stream stream = {jvm, parts->scopes + scope};
        scope = stream_number(&stream);
        uint64_t method = jvm_read(jvm, parts->metadata + 8 * (stream_number(&stream) - 1UL), 8);
        /* One more than the index, which is -1 at the method's entry. */
        uint32_t position = stream_number(&stream);
        if (!add_frame(jvm, site, jvm_method_frame(jvm, method, position ? position - 1 : 0)))
            return false;
    }
    return !scope;
}

static bool describe_method(struct jvm *jvm, uint64_t pc, struct code_site *site)
{
    struct compiled_method parts = find_parts(jvm, site->blob);
    int64_t offset = (int64_t)(pc - parts.code);
    bool is_small = jvm->layout.version >= SINCE_SMALL_BLOBS;
    int64_t complete =
        (int16_t)jvm_field(jvm, site->blob, JVM_BLOB_FRAME_COMPLETE, is_small ? 2 : 4);
    site->compile_id = jvm_field(jvm, site->blob, JVM_CODE_ID, 4);
    site->in_prologue = offset < complete;
    if (pc == parts.deoptimizer)
        site->original_pc_at = (int32_t)jvm_field(jvm, site->blob, JVM_CODE_ORIGINAL_PC, 4);

    /* The wrapper of a native method has no points. */
    uint64_t point = site->in_prologue ? 0 : find_point(jvm, &parts.points, offset);
    uint32_t scope = jvm_field(jvm, point, JVM_POINT_SCOPE, 4);
    site->may_follow_call = !site->in_prologue && offset > 0;
    if (scope)
        return add_scopes(jvm, site, &parts, scope);
    return offset >= 0 &&
           add_frame(jvm, site,
                     jvm_method_frame(jvm, jvm_pointer(jvm, site->blob, JVM_CODE_METHOD), 0));
}

static bool describe_site(struct jvm *jvm, uint64_t pc, struct code_site *site)
{
    char name[BLOB_NAME_BYTES] = "";
    *site = (struct code_site){find_blob(jvm, pc), .first_frame = jvm->inlined.count};
    process_read(jvm->pid, jvm_pointer(jvm, site->blob, JVM_BLOB_NAME), name, sizeof(name) - 1);
    if (!*name)
        return false;
    site->frame_bytes = 8 * (int64_t)(int32_t)jvm_field(jvm, site->blob, JVM_BLOB_FRAME_WORDS, 4);
    process_read(jvm->pid, pc - CODE_BEFORE, site->code, sizeof(site->code));
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        return describe_method(jvm, pc, site);

    char function[sizeof(name) + sizeof("[]")];
    snprintf(function, sizeof(function), "[%s]", name);
    struct frame stub = {function, JVM_LIBRARY, .line = UNKNOWN, .kind = FRAME_JIT};
    return add_frame(jvm, site, stacks_text_frame(jvm->stacks, &stub));
}

static bool is_current(const struct jvm *jvm, const struct code_site *site, uint64_t pc)
{
    if (jvm->now_ns - site->checked_ns <= CODE_TRUSTED_NS)
        return true;
    /* A freed method keeps its header for as long as nothing is written there. */
    bool is_same =
        find_blob(jvm, pc) == site->blob &&
        (!site->compile_id || jvm_field(jvm, site->blob, JVM_CODE_ID, 4) == site->compile_id);
    return is_same || !jvm_static(jvm, JVM_VERSION, 1);
}

const struct code_site *jvm_code_site(struct jvm *jvm, uint64_t pc)
{
    if (jvm->sites.count > JVM_CACHE_LIMIT || jvm->inlined.count > (size_t)8 * JVM_CACHE_LIMIT) {
        ARRAY_FREE(&jvm->sites);
        ARRAY_FREE(&jvm->inlined);
        map_free(&jvm->site_of_pc);
    }
    int64_t index =
        jvm_code_heap(jvm, pc) ? ARRAY_INTERN(&jvm->sites, &jvm->site_of_pc, pc, 0, {0}) : UNKNOWN;
    if (!known(index))
        return NULL;

    struct code_site *site = &jvm->sites.items[index];
    if ((!site->blob || !is_current(jvm, site, pc)) && !describe_site(jvm, pc, site))
        site->blob = 0;
    if (jvm->now_ns - site->checked_ns > CODE_TRUSTED_NS)
        site->checked_ns = jvm->now_ns;
    return site->blob ? site : NULL;
}
