#include "cli/manual/manual.h"

#include "base/text.h"
#include "render/formats/formats.h"

#include <string.h>

static bool takes_value(const struct option_spec *option)
{
    return option->value_name && option->type != OPTION_MAYBE;
}

static bool takes(const struct option_spec *option, const char *value_name)
{
    return takes_value(option) && same_text(option->value_name, value_name);
}

static void write_formats(FILE *stream)
{
    for (const struct format *format = formats; format->name; format++)
        fprintf(stream, "%s ", format->name);
}

/* Of every option, or only of those that take a value, or a certain one. */
static void write_spellings(FILE *stream, const struct command *command, const char *variable,
                            const char *value_name)
{
    fprintf(stream, " %s=' ", variable);
    for (const struct option_spec *option = command->options; option->help; option++) {
        if (value_name && !(*value_name ? takes(option, value_name) : takes_value(option)))
            continue;
        if (option->name)
            fprintf(stream, "--%s ", option->name);
        if (option->letter)
            fprintf(stream, "-%c ", option->letter);
    }
    fputc('\'', stream);
}

void write_bash_completion(FILE *stream)
{
    fputs("_sojourn() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local options valued formatted runs at\n"
          "    case $((COMP_CWORD > 1))${COMP_WORDS[1]} in\n",
          stream);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(stream, "    1%s) runs=%d", (*command)->name, (*command)->runs_program);
        write_spellings(stream, *command, "options", NULL);
        write_spellings(stream, *command, "valued", "");
        write_spellings(stream, *command, "formatted", "FORMAT");
        fputs(" ;;\n", stream);
    }

    fputs("    *) mapfile -t COMPREPLY < <(compgen -W '", stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "%s ", (*command)->name);

    fputs(
        "help --version' -- \"$current\"); return ;;\n"
        "    esac\n"
        "    for ((at = 2; runs && at <= COMP_CWORD; at++)); do\n"
        "        if [[ $valued == *\" ${COMP_WORDS[at]} \"* ]]; then\n"
        "            ((at++))\n"
        "        elif [[ ${COMP_WORDS[at]} != -* || ${COMP_WORDS[at - 1]} == -- ]]; then\n"
        "            ((at == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- \"$current\")\n"
        "            return\n"
        "        fi\n"
        "    done\n"
        "    if [[ $formatted == *\" $previous \"* ]]; then\n"
        "        mapfile -t COMPREPLY < <(compgen -W '",
        stream);
    write_formats(stream);
    fputs("' -- \"$current\")\n"
          "    elif [[ $current == -* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$options --help\" -- \"$current\")\n"
          "    fi\n"
          "}\n"
          "complete -o default -F _sojourn sojourn\n",
          stream);
}

/* The first sentence, for use between single quotes and brackets. */
static void write_zsh_text(FILE *stream, const char *text)
{
    for (; *text && !(text[0] == '.' && (!text[1] || text[1] == ' ')); text++) {
        if (strchr("[]:\\", *text))
            fputc('\\', stream);
        if (*text == '\'')
            fputs("'\\''", stream);
        else
            fputc(*text, stream);
    }
}

static void write_zsh_option(FILE *stream, const struct option_spec *option, const char *dashes,
                             const char *name)
{
    const char *joint = !takes_value(option) ? "" : (dashes[1] ? "=" : "+");
    fprintf(stream, " \\\n        '%s%s%s%s[",
            option->type == OPTION_TEXTS || option->type == OPTION_LIST ? "*" : "", dashes, name,
            joint);
    write_zsh_text(stream, option->help);
    fputs(takes_value(option) ? "]:value:" : "]", stream);
    if (takes(option, "FORMAT")) {
        fputc('(', stream);
        write_formats(stream);
        fputc(')', stream);
    }
    fprintf(stream, "%s'", takes(option, "FILE") || takes(option, "DIR") ? "_files" : "");
}

void write_zsh_completion(FILE *stream)
{
    fputs("#compdef sojourn\n\nif ((CURRENT == 2)); then\n    local -a known=(\n", stream);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(stream, "        '%s:", (*command)->name);
        write_zsh_text(stream, (*command)->summary);
        fputs("'\n", stream);
    }

    fputs("    )\n    _describe command known\n    return\nfi\nshift words\n((CURRENT--))\ncase "
          "$words[1] in\n",
          stream);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(stream, "%s)\n    _arguments -S '--help[Show help]'", (*command)->name);
        for (const struct option_spec *option = (*command)->options; option->help; option++) {
            if (option->name)
                write_zsh_option(stream, option, "--", option->name);
            if (option->letter)
                write_zsh_option(stream, option, "-", (char[]){option->letter, 0});
        }
        fprintf(stream, " \\\n        '%s' ;;\n",
                (*command)->runs_program ? "*::command:_normal" : "*:file:_files");
    }
    fputs("esac\n", stream);
}
