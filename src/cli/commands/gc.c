#include "base/text.h"
#include "cli/command.h"
#include "instruments/gc/attach/instrument.h"
#include "instruments/gc/go/instrument.h"
#include "instruments/gc/hooks/instrument.h"
#include "instruments/gc/jvm.h"
#include "instruments/gc/pacing.h"
#include "instruments/gc/printer.h"
#include "instruments/readers.h"
#include "render/text/sections/collections.h"

#include <string.h>
#include <unistd.h>

struct settings {
    struct output output;
    struct trace_form form;
    bool read;
    int64_t pid;
    int64_t duration_ns;
    bool no_go;
};

static const struct option_spec options[] = {
    {"level", 0, "N",
     "0 prints only the summary, 1 a line for each collection too (the default), 2 adds the stack "
     "and Prolog lines.",
     OPTION_INTEGER, offsetof(struct settings, form.level), 0, TRACE_LEVEL_LIMIT},
    {"classic", 0, NULL, "Print Poplog's exact form: CPU seconds, and memory in words.",
     OPTION_FLAG, offsetof(struct settings, form.classic)},
    {"word-size", 0, "BYTES",
     "The size of a word in Poplog's lines, read or printed: 4 or 8 (the default).", OPTION_INTEGER,
     offsetof(struct settings, form.word_bytes), 4, 8},
    {"read", 0, NULL, "The arguments are logs to read; - is stdin.", OPTION_FLAG,
     offsetof(struct settings, read)},
    {"pid", 'p', "PID", "Attach to a running JVM, CPython or Ruby, until Ctrl-C or its end.",
     OPTION_INTEGER, offsetof(struct settings, pid), 1, INT32_MAX},
    {"duration", 0, "TIME", "With --pid: stop after this long, such as 10, 1.5s or 5m.",
     OPTION_DURATION, offsetof(struct settings, duration_ns)},
    {"no-go", 0, NULL, "Do not trace Go, so that the program keeps its own stderr and not a pipe.",
     OPTION_FLAG, offsetof(struct settings, no_go)},
    OUTPUT_OPTIONS(settings, "stderr (stdout with --read)"),
    SAVE_OPTION(settings),
    {0},
};

static int gc_main(int argc, char **argv);

const struct command gc_command = {
    .name = "gc",
    .summary = "Print a line for each garbage collection, and a summary",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "[OPTION...] --read LOG...\n"
             "[OPTION...] --pid PID",
    .description =
        "Traces the collections of COMMAND and its children: Boehm GC and Guile, CPython, the JVM, "
        "Node, Go, Ruby and SWI-Prolog. Each line gives the cause, C for a copying or N for a "
        "non-copying collection, the pause, and how memory stands; ? is what the runtime does not "
        "tell. The exit status is the program's.\n"
        "--read takes the JVM's -Xlog:gc and JDK 8's logs, Go's gctrace, V8's --trace-gc and "
        "Poplog's popgctrace, gzipped or not, and rotated files in any order.",
    .options = options,
    .examples = "sojourn gc -- java -jar app.jar\n"
                "sojourn gc --classic --level 2 -- swipl queens.pl\n"
                "sojourn gc --level 0 --read gc.log*\n"
                "sojourn gc --pid 4711 --duration 60 -o gc.json",
    .runs_program = true,
    .main = gc_main,
};

static int trace(struct settings *settings, struct gc_printer *printer, char **words)
{
    struct collection_listener listener = gc_printer_listener(printer);
    struct gc_attachment attachment = {.findings.listener = listener,
                                       .on_attached = gc_printer_announce};
    struct unhooked unhooked = {0};
    struct gc_pacing pacing = {0};
    const struct instrument none = {0};
    bool attaches = settings->pid;
    const struct instrument instruments[] = {
        gc_pacing_instrument(&pacing),
        attaches ? gc_attach_instrument(&attachment)
                 : gc_hooks_instrument(listener.heard ? &listener : NULL),
        attaches ? none : gc_jvm_instrument(&listener),
        attaches || settings->no_go ? none : gc_go_instrument(&listener),
        attaches ? none : gc_unhooked_instrument(&unhooked),
        gc_printer_instrument(printer),
    };

    struct session session = {.target = {settings->pid, settings->duration_ns},
                              .launch.argv = words,
                              .instruments = instruments,
                              .instrument_count = COUNT_OF(instruments),
                              .readers = &instrument_readers,
                              .output = &settings->output,
                              .usual_stream = stderr,
                              .text = render_collection_summary,
                              .quiet = true};
    int status = session_measure(&session);
    return attaches && status ? EXIT_BAD_INPUT : status;
}

static const char *find_mistake(const struct settings *settings, char **words)
{
    if (settings->form.word_bytes != 4 && settings->form.word_bytes != 8)
        return "--word-size must be 4 or 8";
    if (settings->read && settings->pid)
        return "--read and --pid contradict each other";
    if (settings->duration_ns && !settings->pid)
        return "--duration is for --pid";
    if (settings->pid && *words)
        return "--pid takes no command";
    if (settings->read && !*words)
        return "--read needs a log, or - for stdin";
    if (!settings->read && *words && strstr(*words, ".log") && access(*words, R_OK) == 0 &&
        access(*words, X_OK) != 0)
        return "that looks like a log, not a command; put --read before it";
    if (!settings->pid && !*words)
        return "gc needs a command, --read LOG or --pid PID, as in `sojourn gc -- java -jar "
               "app.jar`";
    return NULL;
}

static bool takes_value(const char *word)
{
    for (const struct option_spec *option = options; *word == '-' && option->help; option++) {
        if (word[1] == '-' ? strcmp(word + 2, option->name) == 0
                           : word[1] && word[1] == option->letter && !word[2])
            return option->value_name;
    }
    return false;
}

/* Only a command's own words end the options, and only then are failures 125. */
static bool runs_program(char **argv)
{
    for (char **word = argv + 1; *word && strcmp(*word, "--") != 0; word++) {
        if (strcmp(*word, "--read") == 0 || starts_with(*word, "--pid") || starts_with(*word, "-p"))
            return false;
        if (**word != '-' && !takes_value(word[-1]))
            break;
    }
    return true;
}

static int gc_main(int argc, char **argv)
{
    static struct settings settings = {.form = {.level = 1, .word_bytes = 8}};
    struct command command = gc_command;
    command.runs_program = runs_program(argv);
    char **words = command_parse(&command, argc, argv, &settings);
    const char *mistake = find_mistake(&settings, words);
    if (mistake)
        return command_fail(&command, "%s", mistake);

    struct gc_printer printer = {&settings.output, settings.form};
    struct error error;
    return settings.read ? command_status(gc_printer_read_logs(&printer, words, &error), &error)
                         : trace(&settings, &printer, words);
}
