/*
 * SWI-Prolog. It has no callback, but with the flag trace_gc it prints through Sdprintf before and
 * after each collection of a thread's stacks. We set the flag, take the figures from those calls,
 * and hold back all that the flag prints unless the program has set it too.
 */
#include "agents/gc/agent.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef uintptr_t term;

enum {
    QUERY_SYSTEM_VERSION = 1,
    TYPE_BOOLEAN = 17,
};

/* What the Prolog side tells us. */
enum note {
    NOTE_FLAG_OFF,
    NOTE_FLAG_ON,
    NOTE_REQUEST,
    NOTE_REQUEST_DONE,
    NOTE_IS_FLAG_ON
};

#define PROLOG_API(X)                                                                          \
    X(unsigned, PL_version_info, (int))                                                        \
    X(int, PL_register_foreign_in_module, (const char *, const char *, int, void *, int, ...)) \
    X(int, PL_set_prolog_flag, (const char *, int, ...))                                       \
    X(term, PL_new_term_ref, (void))                                                           \
    X(int, PL_chars_to_term, (const char *, term))                                             \
    X(int, PL_get_integer, (term, int *))                                                      \
    X(int, PL_call, (term, void *))                                                            \
    X(void, PL_clear_exception, (void))

EXPORTED int Sdprintf(const char *format, ...);
EXPORTED int Sputc(int character, void *stream);

static struct {
    PROLOG_API(SYMBOL_POINTER)
} api;

/*
 * What wrap_predicate/4 does; no Prolog code is loaded yet when we are called. The wrappers tell us
 * of requests and of the program's own use of the flag, and keep it out of saved states. The
 * numbers are an enum note.
 */
#define WRAP(name, arguments, body)                                                            \
    "'$set_predicate_attribute'(system:'$wrap$" name "'" arguments ", volatile, true)",        \
        "'$set_predicate_attribute'(system:'$wrap$" name "'" arguments ", transparent, true)", \
        "'$c_wrap_predicate'(system:'" name "'" arguments ", sojourn, _, Closure,"             \
        "  system:('$wrap$" name "'" arguments " :- " body "))"

static const char *const goals[] = {
    WRAP("$garbage_collect", "(_Verbose)", "'$sojourn':note(2), call(Closure), '$sojourn':note(3)"),
    WRAP(
        "$add_directive_wic", "(Goal)",
        "subsumes_term(_:restore_prolog_flag(trace_gc, _, _), Goal), \\+ '$sojourn':note(4) -> true"
        "; call(Closure)"),
    WRAP("set_prolog_flag", "(Flag, Value)",
         "Flag \\== trace_gc -> call(Closure)"
         "; (Value == false ; Value == off) -> '$sojourn':note(0)"
         "; call(Closure), '$sojourn':note(1)"),
    "assertz(system:'$init_goal'(-, '$sojourn':start, -))",
};

/* Run once the system is loaded: silences the flag's messages on atoms and clauses. */
static const char starting_goal[] =
    "retractall(system:'$init_goal'(_, '$sojourn':start, _)),"
    "catch('$wrap_predicate'(user:message_hook(Message, _, _), sojourn, _, Hook,"
    "  (nonvar(Message), (Message = agc(_) ; Message = cgc(_)), \\+ '$sojourn':note(4) -> true"
    "  ; Hook)), _, fail)";

static bool hooked;
static bool program_traces;
static THREAD_LOCAL struct gc_cycle cycle;
static THREAD_LOCAL bool requested;
static THREAD_LOCAL bool shifting;

static uintptr_t on_note(term argument)
{
    int note = NOTE_IS_FLAG_ON;
    api.PL_get_integer(argument, &note);
    if (note == NOTE_FLAG_OFF || note == NOTE_FLAG_ON)
        STORE(program_traces, note == NOTE_FLAG_ON);
    else if (note == NOTE_REQUEST || note == NOTE_REQUEST_DONE)
        requested = note == NOTE_REQUEST;
    return note != NOTE_IS_FLAG_ON || LOAD(program_traces);
}

static bool call(const char *text)
{
    term goal = api.PL_new_term_ref();
    bool succeeded = goal && api.PL_chars_to_term(text, goal) && api.PL_call(goal, NULL);
    api.PL_clear_exception();
    return succeeded;
}

static void warn_of_refusal(void)
{
    sjp_gc_warn("collections of SWI-Prolog were not traced: it refused Sojourn's hook.");
}

static uintptr_t on_start(void)
{
    STORE(hooked, call(starting_goal) && api.PL_set_prolog_flag("trace_gc", TYPE_BOOLEAN, true));
    if (!LOAD(hooked))
        warn_of_refusal();
    return true;
}

static void on_initialise(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    bool going = api.PL_register_foreign_in_module("$sojourn", "note", 1, (void *)on_note, 0) &&
                 api.PL_register_foreign_in_module("$sojourn", "start", 0, (void *)on_start, 0);
    for (size_t i = 0; i < COUNT_OF(goals) && going; i++)
        going = call(goals[i]);
    if (!going)
        warn_of_refusal();
}

static void begin(void)
{
    sjp_gc_pause_begin(&cycle);
    cycle.label = (struct gc_label){
        .runtime = "swi-prolog",
        .cause = requested ? CAUSE_USER : CAUSE_AUTO,
        .runtime_cause = requested ? "garbage_collect" : NULL,
        .algorithm = ALGORITHM_NON_COPYING, /* It compacts in place. */
        .full = true,
    };
    cycle.has_memory = true;
}

/* The global stack is the heap. */
static void finish(va_list figures)
{
    ptrdiff_t gained = va_arg(figures, ptrdiff_t);
    (void)va_arg(figures, ptrdiff_t); /* Of the trail. */
    (void)va_arg(figures, double);    /* Seconds. */
    cycle.memory.used = va_arg(figures, ptrdiff_t);
    cycle.memory.trail = va_arg(figures, ptrdiff_t);
    cycle.memory.free = va_arg(figures, ptrdiff_t);
    cycle.memory.trail_free = va_arg(figures, ptrdiff_t);
    cycle.memory.used_before = cycle.memory.used + gained;
    sjp_gc_pause_end(&cycle, GC_FINISHED);
}

/* Whether a message comes from trace_gc. */
static bool take_message(const char *format, va_list figures)
{
    if (strcmp(format, "%% GC: ") == 0) {
        begin();
    } else if (starts_with(format, "gained (g+t) %zd+%zd in %.3f sec; used %zd+%zd; free")) {
        finish(figures);
    } else if (strstr(format, "SHIFT: l:g:t")) {
        shifting = true;
    } else if (starts_with(format, "l+g+t = ")) {
        shifting = false;
    } else {
        return shifting;
    }
    return true;
}

/* We wrap these two even where Prolog is loaded later, and then only pass them on. */
int Sdprintf(const char *format, ...)
{
    va_list figures;
    va_start(figures, format);
    bool held_back = LOAD(hooked) && take_message(format, figures) && !LOAD(program_traces);
    va_end(figures);
    int (*print)(const char *, va_list) = HIDDEN_SYMBOL(Svdprintf, __builtin_return_address(0));
    va_start(figures, format);
    int result = print && !held_back ? print(format, figures) : 0;
    va_end(figures);
    return result;
}

/* One newline in the message on a stack's growth goes to standard output. */
int Sputc(int character, void *stream)
{
    if (UNLIKELY(shifting) && !LOAD(program_traces))
        return character;
    int (*put)(int, void *) = HIDDEN_SYMBOL(Sputc, __builtin_return_address(0));
    return put ? put(character, stream) : EOF;
}

void prolog_attach(void)
{
    if (!PL_initialise_hook)
        return;
    bool complete = PROLOG_API(SYMBOL_LOOKUP) true;
    unsigned number = api.PL_version_info ? api.PL_version_info(QUERY_SYSTEM_VERSION) : 0;
    char version[sizeof("429496.99.99")];
    snprintf(version, sizeof(version), "%u.%u.%u", number / 10000, number / 100 % 100,
             number % 100);
    if (!complete || agent_version(version) < VERSION(9, 0) ||
        agent_version(version) > VERSION(9, 2))
        agent_warn_of_version("SWI-Prolog", number ? version : "?");
    else if (sjp_gc_attach())
        PL_initialise_hook(on_initialise);
}
