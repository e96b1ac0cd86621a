#include "cli/manual/manual.h"

static const struct {
    const char *name;
    const char *meaning;
} variables[] = {
    {"SOJOURN_REPORT",
     "stderr or a file: a linked program prints its report there at exit, without sojourn run."},
    {"SOJOURN_EVENTS",
     "Events, separated by commas, to count in every region of a linked program."},
    {"SOJOURN_DISABLE", "If 1, every call of the library returns at once."},
    {"SOJOURN_CLOCK",
     "If monotonic, timers use CLOCK_MONOTONIC even where the CPU's counter is trusted."},
    {"SOJOURN_TMPDIR", "Where running programs keep their measurements. Default: /dev/shm."},
    {"SOJOURN_SYSFS", "A folder to read PMUs and CPUs from instead of /sys."},
    {"SOJOURN_METER_DIR", "The meter's socket and history, for the daemon and its clients."},
    {"NO_COLOR", "If set, reports have no colour."},
};

/* Puts `before` ahead of each line of the text. */
static void write_lines(FILE *stream, const char *before, const char *text)
{
    for (bool fresh = true; *text; text++) {
        if (fresh)
            fprintf(stream, "%s\\&", before);
        fresh = *text == '\n';
        if (*text == '\\' || *text == '-' || *text == '\'' || *text == '`')
            fputs(*text == '\\' ? "\\e"
                                : (*text == '-' ? "\\-" : (*text == '`' ? "\\(ga" : "\\(aq")),
                  stream);
        else
            fputc(*text, stream);
        if (!text[1] && !fresh)
            fputc('\n', stream);
    }
}

static void write_option(FILE *stream, const struct option_spec *option)
{
    char title[128] = "";
    int length = option->letter ? snprintf(title, sizeof(title), "-%c%s", option->letter,
                                           option->name ? ", " : "")
                                : 0;
    if (option->name)
        length += snprintf(title + length, sizeof(title) - length, "--%s", option->name);
    if (option->value_name)
        snprintf(title + length, sizeof(title) - length,
                 option->type == OPTION_MAYBE ? "[=%s]" : " %s", option->value_name);
    write_lines(stream, ".TP\n\\fB", title);
    write_lines(stream, "\\fR", option->help);
}

static void write_overview(FILE *stream)
{
    fputs("sojourn \\- tell where a program's time went\n"
          ".SH SYNOPSIS\n.B sojourn\n.IR COMMAND \" [\" OPTION ...]\n"
          ".SH DESCRIPTION\n"
          "For each thread and named region of a program, Sojourn splits wall time into running, "
          "spinning on a lock, blocked on a lock, collecting garbage, waiting for a CPU, and "
          "asleep.\n"
          "Start with\n.BR \"sojourn run \\-\\- PROGRAM\" .\n"
          "The guides and the library's reference are installed in share/doc/sojourn.\n"
          ".SH COMMANDS\n",
          stream);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(stream, ".TP\n.BR sojourn\\-%s (1)\n", (*command)->name);
        write_lines(stream, "", (*command)->summary);
    }

    fputs(".SH ENVIRONMENT\n", stream);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        fprintf(stream, ".TP\n.B %s\n", variables[i].name);
        write_lines(stream, "", variables[i].meaning);
    }

    fputs(".SH EXIT STATUS\nA command that runs a program exits with that program's status, or "
          "128+N for signal N; "
          "with 125 for a failure of its own; or with 126 or 127 if the program cannot be run or "
          "found.\n"
          "The others exit with 0, with 1 for a failed check, or with 2 for bad usage or input.\n",
          stream);
}

void write_man_page(FILE *stream, const struct command *command)
{
    fprintf(stream,
            ".TH sojourn%s%s 1 \"\" \"Sojourn " SOJOURN_VERSION "\"\n.ad l\n.nh\n.SH NAME\n",
            command ? "\\-" : "", command ? command->name : "");
    if (!command) {
        write_overview(stream);
        return;
    }

    fprintf(stream, "sojourn\\-%s \\- ", command->name);
    write_lines(stream, "", command->summary);
    char lead[64];
    snprintf(lead, sizeof(lead), ".br\n.B sojourn %s\n", command->name);
    fputs(".SH SYNOPSIS\n", stream);
    write_lines(stream, lead, command->usage);
    fputs(".SH DESCRIPTION\n", stream);
    write_lines(stream, ".PP\n", command->description);
    fputs(".SH OPTIONS\n", stream);
    for (const struct option_spec *option = command->options; option->help; option++)
        write_option(stream, option);

    fputs(".SH EXAMPLES\n.EX\n", stream);
    write_lines(stream, "", command->examples);
    fputs(".EE\n.SH SEE ALSO\n.BR sojourn (1)\n", stream);
}
