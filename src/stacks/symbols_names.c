#include "stacks/symbols_names.h"

#include "base/text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    SYMBOL_BYTES = 4096
};

/* To free; or NULL. */
static char *demangle(const char *symbol)
{
    static char *(*demangler)(const char *, char *, size_t *, int *);
    static bool sought;
    if (strncmp(symbol, "_Z", 2) != 0)
        return NULL;
    if (!sought) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        demangler = library ? dlsym(library, "__cxa_demangle") : NULL;
        sought = true;
    }
    return demangler ? demangler(symbol, NULL, NULL, NULL) : NULL;
}

static bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* How many bytes at `at` are part of a name although they look like brackets or blanks. */
static size_t literal_length(const char *start, const char *at)
{
    if (!begins(at, "operator") || (at > start && (isalnum(at[-1]) || at[-1] == '_')))
        return 0;
    const char *end = at + strlen("operator");
    if (begins(end, "()") || begins(end, "[]"))
        return end + 2 - at;
    if (*end == ' ')
        return strcspn(at, "(<");
    return end + strspn(end, "<>=!+-*/%&|^~,") - at;
}

static void shorten(const char *full, char *name, size_t size)
{
    static const char *const noise[] = {" const", " volatile", " &&", " &"};
    static const char unnamed[] = "(anonymous namespace)::";
    size_t length = 0;
    int depth = 0;
    for (const char *at = full; *at && length + 1 < size;) {
        size_t skipped = begins(at, unnamed) ? strlen(unnamed) : 0;
        for (size_t i = 0; !skipped && i < COUNT_OF(noise); i++) {
            if (begins(at, noise[i]) && !islower(at[strlen(noise[i])]))
                skipped = strlen(noise[i]);
        }
        size_t literal = skipped ? 0 : literal_length(full, at);
        for (size_t i = 0; !depth && i < literal && length + 1 < size; i++)
            name[length++] = at[i];
        if (skipped || literal) {
            at += skipped + literal;
            continue;
        }
        if (strchr("(<[", *at))
            depth++;
        else if (strchr(")>]", *at))
            depth -= depth > 0;
        else if (!depth && *at == ' ' && at[1] != '<')
            length = 0; /* That was the return type. */
        else if (!depth && *at != ' ')
            name[length++] = *at;
        at++;
    }
    name[length] = '\0';
}

void name_from_symbol(const char *symbol, char *name, size_t size)
{
    char plain[SYMBOL_BYTES];
    text_copy(plain, sizeof(plain), symbol);
    if (*plain)
        plain[1 + strcspn(plain + 1, "@.")] = '\0';
    char *full = demangle(plain);
    /* Debugging data gives a local template no symbol, only a name with its arguments. */
    const char *wordy = full ? full : *plain != '<' && strchr(plain, '<') ? plain : NULL;
    if (wordy)
        shorten(wordy, name, size);
    if (!wordy || !*name)
        text_copy(name, size, plain);
    free(full);
}

static bool matches(const char *name, const char *const *patterns, size_t count, int flags)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], name, flags) == 0)
            return true;
    }
    return false;
}

/* Such as MutexLock::MutexLock or lock_guard::~lock_guard. */
static bool is_guard(const char *name, const char *method)
{
    static const char *const guards[] = {"*Lock",  "*Locker",  "*Guard",      "*_lock",
                                         "*guard", "*_locker", "*LockHolder", "*[Mm]utex"};
    method += *method == '~';
    const char *first = strstr(name, method);
    return first < method && begins(first + strlen(method), "::") &&
           matches(method, guards, COUNT_OF(guards), 0);
}

bool name_is_lock_wrapper(const char *name)
{
    static const char *const functions[] = {
        "*__gthread_*",
        "*__glibcxx_rwlock_*",
        "std::*__libcpp_*",
        "std::*__lock_*",
        "std::*__try_lock*",
        "std::*mutex*::_M_*",
        "boost::posix::pthread_*",
        "uv_mutex_*",
        "uv_rwlock_*",
        "g_rec_mutex_*",
        "g_rw_lock_*",
        "pthreadMutex*",
        "sqlite3_mutex_*",
        "sqlite3MutexAlloc",
        "CRYPTO_THREAD_*lock*",
        "apr_thread_mutex_*",
        "*malloc_mutex_*",
        "SDL_LockMutex*",
        "PR_Lock",
        "sj_lock_*",
    };
    static const char *const methods[] = {
        "lock",           "unlock",      "try_lock*",  "trylock",    "*lock_shared",
        "lock_exclusive", "readlock",    "writelock",  "readunlock", "writeunlock",
        "read_lock",      "write_lock",  "rdlock",     "wrlock",     "mutex_lock",
        "mutex_unlock",   "mutex_enter", "mutex_init", "spin_lock",  "spin_unlock",
    };
    const char *method = strrchr(name, ':');
    method = method ? method + 1 : name;
    return matches(name, functions, COUNT_OF(functions), 0) ||
           matches(method, methods, COUNT_OF(methods), FNM_CASEFOLD) || is_guard(name, method);
}
