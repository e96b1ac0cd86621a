#include "model/records/stack.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/profile.h"

#include <assert.h>
#include <string.h>

const struct field frame_fields[] = {
    FIELD(frame, function, TEXT, FIELD_REQUIRED),
    FIELD(frame, module, TEXT),
    FIELD(frame, file, TEXT),
    FIELD(frame, line, INTEGER),
    FIELD(frame, offset, INTEGER),
    FIELD(frame, kind, TEXT),
    {""},
};

const struct field stack_fields[] = {
    FIELD(stack, frame, REFERENCE, FIELD_REQUIRED, LIST_frames),
    FIELD(stack, caller, REFERENCE, 0, LIST_stacks),
    {""},
};

/* Texts are interned, so records without padding are equal if their bytes are. */
static int64_t intern(struct profile *profile, struct map *index, enum list list,
                      const void *record, size_t size)
{
    uint64_t hash = hash_bytes(record, size);
    for (uint64_t attempt = 0;; attempt++) {
        int64_t *at = map_at(index, hash, attempt);
        if (at && known(*at)) {
            if (memcmp(profile_record(profile, list, *at), record, size) == 0)
                return *at;
            continue;
        }

        void *added = at ? profile_add(profile, list) : NULL;
        if (!added) {
            profile->out_of_memory = true;
            return UNKNOWN;
        }
        memcpy(added, record, size);
        return *at = (int64_t)profile_count(profile, list) - 1;
    }
}

int64_t profile_frame(struct profile *profile, const struct frame *frame)
{
    struct frame own = {
        .function = profile_text(profile, frame->function ? frame->function : "[unknown]"),
        .module = profile_text(profile, frame->module),
        .file = profile_text(profile, frame->file),
        .line = frame->line > 0 ? frame->line : UNKNOWN,
        .offset = frame->offset,
        .kind = profile_text(profile, frame->kind),
    };
    return intern(profile, &profile->frame_index, LIST_frames, &own, sizeof(own));
}

int64_t profile_stack(struct profile *profile, int64_t frame, int64_t caller)
{
    assert(frame < (int64_t)profile->frames.count && caller < (int64_t)profile->stacks.count);
    if (!known(frame))
        return UNKNOWN;
    struct stack stack = {frame, caller};
    return intern(profile, &profile->stack_index, LIST_stacks, &stack, sizeof(stack));
}

const struct frame *stack_frame(const struct profile *profile, int64_t stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

int64_t stack_caller(const struct profile *profile, int64_t stack)
{
    return profile->stacks.items[stack].caller;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (starts_with(text, *prefixes))
            return true;
    }
    return false;
}

/* A static program has libc inside it. These are what its stacks begin with, or wait in. */
static bool is_libc_function(const char *function)
{
    static const char *const names[] = {
        "start_thread",
        "thread_start",
        "clone",
        "clone3",
        "execute_native_thread_routine",
        "syscall",
        "read",
        "write",
        "pread",
        "pread64",
        "pwrite",
        "pwrite64",
        "readv",
        "writev",
        "open",
        "open64",
        "fsync",
        "fdatasync",
        "flock",
        "fcntl",
        "accept",
        "accept4",
        "connect",
        "recv",
        "recvfrom",
        "recvmsg",
        "send",
        "sendto",
        "sendmsg",
        "poll",
        "ppoll",
        "select",
        "pselect",
        "epoll_wait",
        "epoll_pwait",
        "sleep",
        "usleep",
        "nanosleep",
        "clock_nanosleep",
        "pause",
        "wait",
        "wait4",
        "waitpid",
        "sem_wait",
        "clock_gettime",
    };
    function += strspn(function, "_");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (*function == *names[i] && strcmp(function, names[i]) == 0)
            return true;
    }
    return false;
}

/* Without its folder; "" if it has none. */
static const char *module_name(const struct frame *frame)
{
    return frame->module ? basename(frame->module) : "";
}

bool frame_is_marker(const struct frame *frame)
{
    return same_text(frame->kind, FRAME_MARKER);
}

bool frame_is_in_mpi_library(const struct frame *frame)
{
    static const char *const modules[] = {"libmpi.", "libmpi_", "libmpich", "libmpifort", NULL};
    return starts_with_any(module_name(frame), modules);
}

bool frame_is_in_openmp_runtime(const struct frame *frame)
{
    static const char *const modules[] = {"libgomp", "libomp", "libiomp", NULL};
    return starts_with_any(module_name(frame), modules);
}

bool frame_is_interpreted(const struct frame *frame)
{
    return starts_with_any(frame->kind,
                           (const char *const[]){FRAME_PYTHON, FRAME_RUBY, FRAME_JAVASCRIPT, NULL});
}

/* Installed packages are not, since the program itself is often one of them. */
static bool is_standard_library(const char *file)
{
    static const char *const built_in[] = {"<frozen ", "<internal:", "node:", NULL};
    static const char *const folders[] = {"/lib/python3.", "/lib64/python3.", "/lib/ruby/3.",
                                          "/lib/ruby/4."};
    if (!file || strstr(file, "-packages/"))
        return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (strstr(file, folders[i]))
            return true;
    }
    return starts_with_any(file, built_in);
}

static bool is_in_node(const struct frame *frame)
{
    const char *file = module_name(frame);
    return same_text(file, "node") || same_text(file, "nodejs") || starts_with(file, "libnode.");
}

bool frame_is_own_code(const struct frame *frame)
{
    static const char *const modules[] = {
        "libc.so",      "libc-2.",      "libpthread", "librt.so",  "libm.so",    "ld-linux",
        "ld-musl",      "libstdc++",    "libc++",     "libgcc_s",  "libgomp",    "libomp",
        "libgfortran",  "libstd-",      "libasan",    "libtsan",   "libsojourn", "linux-vdso",
        "[vdso]",       "[kernel",      "libopen-",   "mca_",      "libpmix",    "libucp",
        "libuct",       "libucs",       "libfabric",  "libiomp",   "libuv.",     "libabsl_",
        "libjvm.so",    "libjli.so",    "libjava.so", "libnio.so", "libnet.so",  "libzip.so",
        "libjimage.so", "libverify.so", NULL,
    };
    /* What is compiled into programs: templates, Rust's and Go's libraries, a static libc, and
     * our own headers' functions. */
    static const char *const functions[] = {
        "std::",      "<std::",      "core::",
        "<core::",    "alloc::",     "<alloc::",
        "runtime.",   "runtime/",    "syscall.",
        "internal/",  "__libc_",     "__GI_",
        "__gthread_", "__gnu_cxx::", "__futex_",
        "__lll_",     "__pthread_",  "pthread_",
        "_IO_",       "__syscall_",  "__internal_syscall",
        "__rust_",    "parking_lot", "<parking_lot",
        "lock_api::", "<lock_api::", "absl::",
        "Absl",       "os.",         "os/",
        "io.",        "io/",         "net.",
        "net/",       "sync.",       "time.",
        "bufio.",     "fmt.",        "sj_scope_",
        "sojourn::",  NULL,
    };
    static const char *const files[] = {"/rustc/", "/usr/src/rustc-", "/usr/include/", NULL};
    static const char *const kinds[] = {FRAME_KERNEL, FRAME_MARKER, NULL};
    static const char *const packages[] = {"java.",    "javax.",  "jdk.",   "sun.",
                                           "com.sun.", "kotlin.", "scala.", NULL};

    if (same_text(frame->kind, "java"))
        return !starts_with_any(frame->function, packages);
    if (frame_is_interpreted(frame))
        return !is_standard_library(frame->file);
    return !starts_with_any(frame->kind, kinds) && !frame_is_in_mpi_library(frame) &&
           !is_in_node(frame) && !starts_with_any(module_name(frame), modules) &&
           !starts_with_any(frame->function, functions) && !starts_with_any(frame->file, files) &&
           strcmp(frame->function, "_start") != 0 && !is_libc_function(frame->function);
}

/* OpenSSL, zlib and the like are part of some builds of Node, and libraries beside others. */
static bool is_library_of_node(const struct profile *profile, int64_t stack)
{
    for (; known(stack); stack = stack_caller(profile, stack)) {
        const struct frame *frame = stack_frame(profile, stack);
        if (is_in_node(frame))
            return true;
        if (!strstr(module_name(frame), ".so"))
            break;
    }
    return false;
}

/* What to name where the program has no frame: an event loop, or a job of Node's thread pool. */
static bool is_runtimes_task(const struct frame *frame)
{
    static const char *const jobs[] = {"uv__fs_work", "uv__getaddrinfo_work", "uv_run",
                                       "runtime.netpoll", NULL};
    return frame->module && (strstr(frame->function, "::DoThreadPoolWork") ||
                             strstr(frame->function, "Traits::DeriveBits") ||
                             starts_with_any(frame->function, jobs));
}

int64_t stack_own_code(const struct profile *profile, int64_t stack)
{
    /* To the author of a script, native code is a library. */
    int64_t interpreted = UNKNOWN;
    for (int64_t at = stack; known(at); at = stack_caller(profile, at)) {
        const struct frame *frame = stack_frame(profile, at);
        if (frame_is_interpreted(frame) && frame_is_own_code(frame))
            return at;
        if (frame_is_interpreted(frame) && !known(interpreted))
            interpreted = at;
    }
    if (known(interpreted))
        return interpreted;

    /* Whatever MPI calls, such as a network's driver, is part of MPI. */
    for (int64_t at = stack; known(at); at = stack_caller(profile, at))
        stack = frame_is_in_mpi_library(stack_frame(profile, at)) ? at : stack;

    int64_t second_best = stack;
    for (int64_t at = stack; known(at); at = stack_caller(profile, at)) {
        const struct frame *frame = stack_frame(profile, at);
        if (frame_is_own_code(frame) && !is_library_of_node(profile, at))
            return at;
        second_best = second_best == stack && is_runtimes_task(frame) ? at : second_best;
    }
    return second_best;
}

const char *stack_own_function(const struct profile *profile, int64_t stack)
{
    return known(stack) ? stack_frame(profile, stack_own_code(profile, stack))->function : NULL;
}

bool frame_is_of_openmp(const struct frame *frame)
{
    return frame_is_in_openmp_runtime(frame) || strstr(frame->function, "._omp_fn") ||
           strstr(frame->function, "omp_outlined");
}
