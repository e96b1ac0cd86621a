#include "cli/command.h"

#include "base/number.h"
#include "base/text.h"
#include "render/text/style.h"
#include "session/launch.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

enum {
    OPTION_LIMIT = 64,
    FIRST_LONG_CODE = 256,
    HELP_COLUMN = 26,
    HELP_WIDTH = 80,
    NEAR_EDITS = 2
};

int command_fail(const struct command *command, const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);

    complain("%s", line);
    return command->runs_program ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT;
}

bool command_wants_json(const struct command *command, const char *format)
{
    if (format && strcmp(format, "json") != 0 && strcmp(format, "text") != 0)
        exit(command_fail(command, "%s has no format '%s'; use text or json", command->name,
                          format));
    return same_text(format, "json");
}

int command_status(int result, const struct error *error)
{
    if (result < 0)
        complain("%s", error->message);
    return result < 0 ? EXIT_BAD_INPUT : 0;
}

int command_finish(int status)
{
    int code = fflush(stdout) != 0 ? errno : ferror(stdout) ? EIO : 0;
    if (code == 0 || code == EPIPE || status > EXIT_CHECK_FAILED)
        return status;
    complain("cannot write to the standard output: %s", strerror(code));
    return EXIT_BAD_INPUT;
}

static void print_option(const struct option_spec *option, FILE *stream, int width)
{
    int column = fprintf(stream, option->letter ? "  -%c" : "    ", option->letter);
    if (option->name)
        column += fprintf(stream, "%s--%s", option->letter ? ", " : "  ", option->name);
    if (option->value_name)
        column +=
            fprintf(stream, option->type == OPTION_MAYBE ? "[=%s]" : " %s", option->value_name);
    if (column >= HELP_COLUMN - 1)
        fprintf(stream, "\n%*s", HELP_COLUMN, "");
    else
        fprintf(stream, "%*s", HELP_COLUMN - column, "");
    text_print_wrapped(stream, option->help, HELP_COLUMN, width);
}

/* Moves to the next line of a text, and returns the one that it was on, to free. */
static char *take_line(const char **text)
{
    if (!*text || !**text)
        return NULL;
    const char *end = strchrnul(*text, '\n');
    char *line = strndup(*text, end - *text);
    *text = *end ? end + 1 : end;
    return line;
}

void command_print_help(const struct command *command, FILE *stream)
{
    int width = style_for_stream(stream).width;
    width = width && width < HELP_WIDTH ? width : HELP_WIDTH;
    const char *rest = command->usage;
    const char *lead = "Usage:";
    for (char *line; (line = take_line(&rest)); free(line), lead = "")
        fprintf(stream, "%-6s sojourn %s %s\n", lead, command->name, line);
    rest = command->description;

    for (char *line; (line = take_line(&rest)); free(line)) {
        fputc('\n', stream);
        text_print_wrapped(stream, line, 0, width);
    }

    fputs("\nOptions:\n", stream);
    for (const struct option_spec *option = command->options; option->help; option++)
        print_option(option, stream, width);
    print_option(&(struct option_spec){"help", .help = "Show this help."}, stream, width);
    fputs("\nExamples:\n", stream);
    rest = command->examples;
    for (char *line; (line = take_line(&rest)); free(line))
        fprintf(stream, "  %s\n", line);
}

struct spelling {
    char text[64];
};

static struct spelling spell(const struct option_spec *option)
{
    struct spelling spelling = {{'-', option->letter}};
    if (option->name)
        snprintf(spelling.text, sizeof(spelling.text), "--%s", option->name);
    return spelling;
}

/* What each option of the table has been given so far. */
static const char *given[OPTION_LIMIT];

static const char *add_value(const struct command *command, const struct option_spec *option)
{
    const char **value = &given[option - command->options];
    const char *next = optarg ? optarg : "";
    char *joined;
    if (option->type != OPTION_LIST) {
        if (*value && strcmp(*value, next) != 0)
            exit(command_fail(command, "%s is given twice, as '%s' and as '%s'; it takes one value",
                              spell(option).text, *value, next));
        return *value = next;
    }

    if (asprintf(&joined, "%s%s%s", *value ? *value : "", *value ? "," : "", next) < 0)
        exit(command_fail(command, "out of memory"));
    free((void *)*value);
    return *value = joined;
}

static void set_option(const struct command *command, const struct option_spec *option,
                       void *settings)
{
    void *setting = (char *)settings + option->offset;
    if (option->type == OPTION_FLAG) {
        *(bool *)setting = true;
    } else if (option->type == OPTION_COUNT) {
        ++*(int64_t *)setting;
    } else if (option->type == OPTION_TEXTS) {
        if (!ARRAY_APPEND((struct texts *)setting, optarg))
            exit(command_fail(command, "out of memory"));
    } else if (option->type == OPTION_DURATION) {
        if (!number_parse_duration(add_value(command, option), setting))
            exit(command_fail(command,
                              "%s takes a time such as 10, 1.5s, 200ms, 5m or 2h, not '%s'",
                              spell(option).text, optarg));
    } else if (option->type != OPTION_INTEGER) {
        *(const char **)setting = add_value(command, option);
    } else if (!number_parse(add_value(command, option), option->low, option->high, setting)) {
        bool bounded = option->high < INT64_MAX;
        exit(command_fail(command, "%s takes a whole number from %s %s%s, not '%s'",
                          spell(option).text, format_integer(option->low).text,
                          bounded ? "to " : "up", bounded ? format_integer(option->high).text : "",
                          optarg));
    }
}

static int refuse_option(const struct command *command, const char *word)
{
    if (!starts_with(word, "--"))
        return command_fail(command, "%s has no option -%c; see `sojourn %s --help`", command->name,
                            optopt, command->name);

    char typed[64];
    text_copy(typed, sizeof(typed), word + 2);
    typed[strcspn(typed, "=")] = '\0';
    for (const struct option_spec *option = command->options; option->help; option++) {
        if (same_text(typed, option->name))
            return command_fail(command, "--%s takes no value", typed);
    }

    for (const struct option_spec *option = command->options; option->help; option++) {
        if (option->name && text_distance(typed, option->name) <= NEAR_EDITS)
            return command_fail(command, "%s has no option --%s; did you mean --%s?", command->name,
                                typed, option->name);
    }
    return command_fail(command, "%s has no option --%s; see `sojourn %s --help`", command->name,
                        typed, command->name);
}

/* getopt takes any unique prefix, which a later option could make ambiguous; so we do not. */
static bool is_spelled_out(const char *word, const char *name)
{
    return strcspn(word + 2, "=") == strlen(name);
}

static void describe_for_getopt(const struct command *command, char *letters, struct option *longs)
{
    letters = stpcpy(letters, command->runs_program ? "+:" : ":");
    *longs++ = (struct option){"help", no_argument, NULL, FIRST_LONG_CODE - 1};
    for (int i = 0; i < OPTION_LIMIT && command->options[i].help; i++) {
        const struct option_spec *option = &command->options[i];
        int value = option->type == OPTION_FLAG || option->type == OPTION_COUNT ? no_argument
                                                                                : required_argument;
        if (option->name)
            *longs++ = (struct option){option->name,
                                       option->type == OPTION_MAYBE ? optional_argument : value,
                                       NULL, FIRST_LONG_CODE + i};
        if (option->letter)
            letters = stpcpy(stpcpy(letters, (char[]){option->letter, 0}),
                             value == no_argument ? "" : ":");
    }
}

char **command_parse(const struct command *command, int argc, char **argv, void *settings)
{
    char letters[2 * OPTION_LIMIT + 3];
    struct option longs[OPTION_LIMIT + 2] = {0};
    describe_for_getopt(command, letters, longs);
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        const char *word = argv[optind - 1];
        if (code == FIRST_LONG_CODE - 1 || (code == '?' && optopt == 'h')) {
            command_print_help(command, stdout);
            exit(command_finish(0));
        }
        if (code == ':')
            exit(command_fail(command, "%s needs a value; see `sojourn %s --help`", word,
                              command->name));
        if (code == '?')
            exit(refuse_option(command, optopt && optopt < FIRST_LONG_CODE - 1 ? "-" : word));
        const struct option_spec *option = command->options;
        if (code >= FIRST_LONG_CODE) {
            option += code - FIRST_LONG_CODE;
            word = optarg == word ? argv[optind - 2] : word;
            if (!is_spelled_out(word, option->name))
                exit(refuse_option(command, word));
        }
        while (code < FIRST_LONG_CODE && option->letter != code)
            option++;
        set_option(command, option, settings);
    }
    return argv + optind;
}
