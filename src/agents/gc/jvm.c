/*
 * Has a JVM log its collections to the session's folder, by adding an option as it is created.
 * JAVA_TOOL_OPTIONS would do that too, but prints "Picked up" and is inherited for good.
 *
 * Launchers find JNI_CreateJavaVM with dlsym, so that is wrapped as well.
 */
#include "agents/gc/jvm_log.h"
#include "agents/gc/jvm_tables.h"
#include "base/clock.h"
#include "segment/jvm_logs.h"
#include "segment/layout.h"
#include "segment/sampling.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CREATOR_NAME "JNI_CreateJavaVM"
#define OPTION \
    "-Xlog:" JVM_LOG_TAGS ":file=" JVM_LOG_ALIAS ":" JVM_LOG_DECORATORS ":" JVM_LOG_OPTIONS

/* Sanitizers call dlsym before they can run checked code. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

enum {
    JNI_ERROR = -1,
    JNI_VERSION_1_2 = 0x10002,
    JNI_VERSION_9 = 0x90000,
    LEAST_FILE_LIMIT_BYTES = 64 << 10 /* Under a smaller one, the index might raise SIGXFSZ. */
};

/* JavaVMOption and JavaVMInitArgs, which JNI fixes, so that the build needs no JDK. */
struct java_option {
    const char *text;
    void *extra;
};

struct java_arguments {
    int32_t version;
    int32_t count;
    struct java_option *options;
    uint8_t ignore_unrecognised;
};

typedef void *symbol_finder(void *handle, const char *name);
typedef int32_t jvm_creator(void **jvm, void **environment, struct java_arguments *arguments);

EXPORTED jvm_creator JNI_CreateJavaVM;
symbol_finder *choose_symbol_finder(const char *name);

static jvm_creator *found_creator;

static UNCHECKED symbol_finder *real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    static void *found;
    for (size_t i = 0; !LOAD(found) && i < COUNT_OF(versions); i++)
        STORE(found, dlvsym(RTLD_NEXT, "dlsym", versions[i]));
    return (symbol_finder *)LOAD(found);
}

static void *find_in_jvm(const char *name)
{
    void *library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *symbol = real_dlsym()(library, name);
    dlclose(library);
    return symbol;
}

static jvm_creator *next_creator(void)
{
    /* The search that may fail comes last, and leaves its message for dlerror. */
    void *creator = find_in_jvm(CREATOR_NAME);
    return (jvm_creator *)(creator ? creator : real_dlsym()(RTLD_NEXT, CREATOR_NAME));
}

/* Any other JVM would refuse to start. */
static bool has_unified_log(void)
{
    int32_t (*supports)(struct java_arguments *) =
        (int32_t(*)(struct java_arguments *))find_in_jvm("JNI_GetDefaultJavaVMInitArgs");
    bool hotspot = find_in_jvm("gHotSpotVMStructs");
    dlerror();
    return hotspot && supports && supports(&(struct java_arguments){JNI_VERSION_9}) == 0;
}

/* Tells `sojourn` of this JVM. False if it is not to log, as when `sojourn` has gone. */
static bool announce(const char *folder)
{
    char path[PATH_MAX];
    struct rlimit limit;
    snprintf(path, sizeof(path), "%s/" JVM_INDEX_NAME, folder);
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < LEAST_FILE_LIMIT_BYTES)
        return false;
    int index = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (index < 0)
        return false;

    struct jvm_entry entry = {getpid(), clock_now_ns(), has_unified_log()};
    snprintf(path, sizeof(path), "%s/" JVM_LOG_STEM "%d", folder, (long long)entry.stamp, getpid());
    int log = entry.logs ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, JVM_LOG_MODE) : -1;
    bool announced = write(index, &entry, sizeof(entry)) > 0;
    close(index);

    if (announced && log >= 0)
        jvm_log_offer(log);
    else if (log >= 0)
        close(log);
    return announced && log >= 0;
}

/* Ours comes last, after any -Xlog:disable. Tools that start JVMs copy their own options. */
static struct java_option *add_option(struct java_arguments *arguments)
{
    struct java_option *options = calloc(arguments->count + 1, sizeof(*options));
    if (!options)
        return NULL;
    int32_t count = 0;
    for (int32_t i = 0; i < arguments->count; i++) {
        const char *given = arguments->options[i].text;
        if (!given || strcmp(given, OPTION) != 0)
            options[count++] = arguments->options[i];
    }
    options[count].text = OPTION;
    arguments->count = count + 1;
    return arguments->options = options;
}

static int32_t create_with(jvm_creator *creator, void **jvm, void **environment,
                           struct java_arguments *arguments)
{
    static bool created;
    const char *folder = secure_getenv(SESSION_VARIABLE);
    int saved_errno = errno;
    bool logs = !created && folder && arguments && arguments->version >= JNI_VERSION_1_2 &&
                arguments->count >= 0 && announce(folder);
    if (!created && folder && secure_getenv(SAMPLING_VARIABLE)) {
        jvm_ask_for_exact_lines(find_in_jvm);
        dlerror();
    }
    errno = saved_errno;
    if (!logs)
        return creator(jvm, environment, arguments);
    created = true;

    struct java_arguments extended = *arguments;
    struct java_option *options = add_option(&extended);
    int32_t result = creator(jvm, environment, &extended);
    if (result == 0)
        jvm_hide_option(find_in_jvm, OPTION);
    free(options);
    return result;
}

/* For programs that link with the JVM. */
int32_t JNI_CreateJavaVM(void **jvm, void **environment, struct java_arguments *arguments)
{
    jvm_creator *creator = next_creator();
    return creator ? create_with(creator, jvm, environment, arguments) : JNI_ERROR;
}

static int32_t create_found(void **jvm, void **environment, struct java_arguments *arguments)
{
    return create_with(LOAD(found_creator), jvm, environment, arguments);
}

/* A program that asks whether there is a JVM must not be told yes because of us. */
static void *find_creator(void *handle, const char *name)
{
    jvm_creator *creator = (jvm_creator *)real_dlsym()(handle, name);
    Dl_info its;
    Dl_info ours;
    if (creator && dladdr((void *)creator, &its) && dladdr((void *)find_creator, &ours) &&
        its.dli_fbase == ours.dli_fbase)
        creator = next_creator();
    if (!creator)
        return NULL;
    STORE(found_creator, creator);
    return (void *)create_found;
}

__attribute__((used)) UNCHECKED symbol_finder *choose_symbol_finder(const char *name)
{
    for (const char *wanted = CREATOR_NAME; name && *name == *wanted; name++, wanted++) {
        if (!*name)
            return find_creator;
    }
    return real_dlsym();
}

/* dlsym looks at its return address to learn who asks, so it must be reached by a jump. */
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".balign 16\n"
        "dlsym:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "endbr64\n"
        "sub $24, %rsp\n"
        ".cfi_adjust_cfa_offset 24\n"
        "mov %rdi, (%rsp)\n"
        "mov %rsi, 8(%rsp)\n"
        "mov %rsi, %rdi\n"
        "call choose_symbol_finder\n"
        "mov (%rsp), %rdi\n"
        "mov 8(%rsp), %rsi\n"
        "add $24, %rsp\n"
        ".cfi_adjust_cfa_offset -24\n"
        "jmp *%rax\n"
#else
        "hint 34\n" /* bti c */
        "stp x29, x30, [sp, -32]!\n"
        ".cfi_adjust_cfa_offset 32\n"
        ".cfi_rel_offset x30, 8\n"
        "stp x0, x1, [sp, 16]\n"
        "mov x0, x1\n"
        "bl choose_symbol_finder\n"
        "mov x16, x0\n"
        "ldp x0, x1, [sp, 16]\n"
        "ldp x29, x30, [sp], 32\n"
        ".cfi_adjust_cfa_offset -32\n"
        ".cfi_restore x30\n"
        "br x16\n"
#endif
        ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
