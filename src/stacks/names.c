#include "stacks/names.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares one of its own. */
#include <demangle.h>
#include <setjmp.h>

enum {
    READABLE_BYTES = 120,
    DEMANGLED_LIMIT_BYTES = 64 << 10,
};

struct demangled {
    jmp_buf full;
    size_t length;
    char text[DEMANGLED_LIMIT_BYTES];
};

/* A symbol's references to its own parts can make its name grow exponentially. */
static void append(const char *piece, size_t size, void *context)
{
    struct demangled *demangled = context;
    if (size >= sizeof(demangled->text) - demangled->length)
        longjmp(demangled->full, 1);
    *(char *)mempcpy(demangled->text + demangled->length, piece, size) = '\0';
    demangled->length += size;
}

static bool demangle(int (*demangler)(const char *, int, demangle_callbackref, void *),
                     const char *symbol, int options, struct demangled *demangled)
{
    demangled->length = 0;
    if (setjmp(demangled->full))
        return false;
    return demangler(symbol, options, append, demangled) && demangled->length;
}

/* How many bytes at `at` are part of a name although they look like brackets or blanks. */
static size_t literal_length(const char *start, const char *at)
{
    if (!starts_with(at, "operator") || (at > start && (isalnum(at[-1]) || at[-1] == '_')))
        return 0;
    const char *end = at + strlen("operator");
    if (starts_with(end, "()") || starts_with(end, "[]"))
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
        size_t skipped = starts_with(at, unnamed) ? strlen(unnamed) : 0;
        for (size_t i = 0; !skipped && i < COUNT_OF(noise); i++) {
            if (starts_with(at, noise[i]) && !islower(at[strlen(noise[i])]))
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

/* Past the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at)
{
    int depth = 0;
    do
        depth +=
            (*at == '<' || *at == '(' || *at == '[') - (*at == '>' || *at == ')' || *at == ']');
    while (*++at && depth > 0);
    return at;
}

/* Removes what nobody writes: the library's inline namespaces, and default template arguments. */
static void tidy(char *name)
{
    static const char *const noise[] = {"(anonymous namespace)::", "__cxx11::", "__1::"};
    static const char *const bracketed[] = {
        ", std::allocator<",
        ", std::char_traits<",
        ", std::less<",
        ", std::hash<",
        ", std::equal_to<",
        ", std::default_delete<",
        "[",
    };
    char *to = name;
    for (const char *at = name; *at;) {
        const char *before = at;
        for (size_t i = 0; i < COUNT_OF(noise); i++)
            at += starts_with(at, noise[i]) && (to == name || !isalnum(to[-1])) ? strlen(noise[i])
                                                                                : 0;
        for (size_t i = 0; i < COUNT_OF(bracketed); i++) {
            if (starts_with(at, bracketed[i]) && (*at == ',' || starts_with(at, "[abi:")))
                at = skip_brackets(at + strlen(bracketed[i]) - 1);
        }
        at += starts_with(at, " >");
        if (at == before)
            *to++ = *at++;
    }
    *to = '\0';

    static const char string[] = "std::basic_string<char>";
    for (char *at = name; (at = strstr(at, string));) {
        const char *rest = at + strlen(string);
        at = mempcpy(at, "std::string", strlen("std::string"));
        memmove(at, rest, strlen(rest) + 1);
    }
}

/* Puts "..." for whatever is inside more than `kept` brackets. Returns the length. */
static size_t elide(char *name, int kept)
{
    char *to = name;
    int depth = 0;
    for (const char *at = name; *at;) {
        size_t literal = starts_with(at, "->") ? 2 : literal_length(name, at);
        bool opens = !literal && strchr("<(", *at);
        const char *end = opens && depth == kept ? skip_brackets(at) : at;
        if (end - at > (ptrdiff_t)strlen("<...>")) {
            const char elided[] = {*at, '.', '.', '.', end[-1]};
            to = mempcpy(to, elided, sizeof(elided));
            at = end;
            continue;
        }

        depth += opens - (!literal && depth > 0 && strchr(">)", *at));
        for (size_t i = 0; i < literal || i < 1; i++)
            *to++ = *at++;
    }
    *to = '\0';
    return to - name;
}

/* A long name loses its innermost arguments, and gains a hash of them to tell it from its kin. */
static void make_readable(char *full, char *name, size_t size)
{
    size_t length = strlen(full);
    /* Not f() const, which must differ from f(). */
    if (length > 2 && !strcmp(full + length - 2, "()"))
        full[length -= 2] = '\0';

    unsigned hash = hash_bytes(full, length) & 0xffffff;
    size_t left = length;
    for (int kept = 3; kept >= (*full == '<') && left > READABLE_BYTES; kept--)
        left = elide(full, kept);
    if (left == length && length < size)
        text_copy(name, size, full);
    else
        snprintf(name, size, "%.*s #%06x", (int)max64((int64_t)size - 9, 0), full, hash);
}

bool name_is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

void name_from_symbol(const char *symbol, bool brief, char *name, size_t size)
{
    static struct demangled demangled;
    char plain[SYMBOL_LIMIT_BYTES];
    text_copy(plain, sizeof(plain), symbol);
    plain[strcspn(plain, "@")] = '\0';
    /* Rust's older mangling has dots of its own. */
    char *suffix = strstr(plain, ".llvm.");
    if (suffix)
        *suffix = '\0';
    if (name_is_mangled(plain) && demangle(rust_demangle_callback, plain, 0, &demangled)) {
        make_readable(demangled.text, name, size);
        return;
    }

    /* Debugging data gives a local template no symbol, only a name with its arguments. */
    bool is_wordy = *plain != '<' && strchr(plain, '<');
    if (*plain && !is_wordy)
        plain[1 + strcspn(plain + 1, ".")] = '\0';
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    char *full = is_wordy ? plain : NULL;
    if (starts_with(plain, "_Z") &&
        demangle(cplus_demangle_v3_callback, plain, options, &demangled))
        full = demangled.text;

    if (full && brief) {
        shorten(full, name, size);
    } else if (full) {
        tidy(full);
        make_readable(full, name, size);
    }
    if (!full || !*name)
        text_copy(name, size, plain);
}

void name_from_units(const void *units, size_t count, size_t width, char *name, size_t size)
{
    static const char *const encodings[] = {[1] = "ISO-8859-1", [2] = "UTF-16LE", [4] = "UTF-32LE"};
    static iconv_t converters[COUNT_OF(encodings)];
    if (!converters[width])
        converters[width] = iconv_open("UTF-8", encodings[width]);

    char *at = (char *)units;
    size_t left = count * width;
    size_t room = size - 1;
    while (iconv(converters[width], &at, &left, &name, &room) == (size_t)-1 && errno == EILSEQ) {
        if (room && (uint8_t)at[1] == 0xdc && (uint8_t)at[0] >= 0x80) {
            *name++ = at[0];
            room--;
        }
        at += width;
        left -= width;
    }
    *name = '\0';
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
    return first < method && starts_with(first + strlen(method), "::") &&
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
