#include "meter/prompt.h"

#include "base/decode.h"
#include "base/text.h"
#include "meter/client.h"
#include "meter/wire.h"
#include "meter/words.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

struct conversation {
    struct enabling enabling;
    bool unused_settings; /* CLEAR or TICKS:n has not been followed by any enabling. */
    bool ended;
};

static int print_reply(char *reply, struct error *error)
{
    int result = 0;
    for (char *line; (line = strsep(&reply, "\n")) && *line;) {
        if (*line == WIRE_FAILURE) {
            result = FAIL(error, EINVAL, "%s", line + 1);
        } else if (*line == WIRE_REMARK) {
            complain("%s", line + 1);
        } else {
            text_print(stdout, line + 1, INT_MAX);
            putchar('\n');
        }
    }
    return result;
}

/* The daemon keeps no settings, so each line is sent behind those that are in force. */
static int send_words(struct enabling enabling, const char *line, struct error *error)
{
    char request[WIRE_REQUEST_BYTES];
    int length = snprintf(request, sizeof(request), "control %s TICKS:%d %s",
                          enabling.clear ? "CLEAR" : "NOCLEAR", enabling.ticks, line);
    if (length >= (int)sizeof(request))
        return FAIL(error, E2BIG, "that is too many words for one line; use ranges, as in CPU0-63");

    for (char *newline; (newline = strchr(request, '\n'));)
        *newline = ' ';
    char *reply;
    int result = meter_ask(request, METER_PATIENCE_MS, &reply, error);
    if (result == 0)
        result = print_reply(reply, error);
    free(reply);
    return result;
}

static int obey(struct conversation *conversation, const char *line, struct error *error)
{
    struct orders orders = {0};
    struct enabling before = conversation->enabling;
    struct enabling after = before;
    struct enabling used = before;
    int result = words_parse(line, &after, &orders, error);
    bool needs_daemon = false;
    bool enables = false;
    bool help = false;
    bool ends = false;
    FOR_EACH(order, &orders) {
        help |= order->kind == ORDER_HELP;
        ends |= order->kind == ORDER_EXIT;
        needs_daemon |= order->kind != ORDER_HELP && order->kind != ORDER_EXIT;
        enables |= order->kind == ORDER_ENABLE;
        used = order->kind == ORDER_ENABLE ? order->enabling : used;
    }

    ARRAY_FREE(&orders);
    bool unused = used.clear != after.clear || used.ticks != after.ticks;
    conversation->ended = result == 0 && ends;
    if (result == 0 && (needs_daemon || unused))
        result = send_words(before, line, error);
    if (result < 0)
        return result;

    if (help)
        fputs(words_help, stdout);
    conversation->enabling = after;
    conversation->unused_settings = unused || (conversation->unused_settings && !enables);
    return 0;
}

/* What getline gave may be several lines, each ended by a bare carriage return. */
static int obey_each(struct conversation *conversation, char *text, struct error *error)
{
    int result = 0;
    for (char *line; result == 0 && !conversation->ended && (line = strsep(&text, "\r"));)
        result = obey(conversation, line, error);
    return result;
}

/* Goes on after a mistake, except that a script stops when there is no daemon to hear it. */
static bool converse(struct conversation *conversation)
{
    int descriptor = STDIN_FILENO;
    FILE *input = decode_open(decode_read_descriptor, &descriptor);
    if (!input) {
        complain("out of memory");
        return false;
    }

    bool prompting = isatty(STDIN_FILENO);
    bool obeyed = true;
    char *line = NULL;
    size_t size = 0;
    for (int number = 1; !conversation->ended; number++) {
        fputs(prompting ? "/" : "", stdout);
        fflush(stdout);
        ssize_t length = getline(&line, &size, input);
        if (length < 0) {
            fputs(prompting ? "\n" : "", stdout);
            break;
        }
        struct error error;
        int result = memchr(line, '\0', length)
                         ? FAIL(&error, EILSEQ, "the input is not plain text; save it as UTF-8")
                         : obey_each(conversation, line, &error);
        if (result < 0 && prompting) {
            complain("%s", error.message);
        } else if (result < 0) {
            complain("line %d: %s", number, error.message);
            obeyed = false;
            conversation->ended |= result != -EINVAL;
        }
    }

    if (ferror(input)) {
        complain("cannot read the input: %s", strerror(errno));
        obeyed = false;
    }
    free(line);
    fclose(input);
    return obeyed;
}

bool meter_control(const char *line)
{
    struct conversation conversation = {ENABLING_DEFAULTS};
    struct error error;
    bool obeyed = line || converse(&conversation);
    if (line && obey(&conversation, line, &error) < 0) {
        complain("%s", error.message);
        obeyed = false;
    }

    if (obeyed && conversation.unused_settings)
        complain("note: CLEAR and TICKS:n reach only CPUs that are enabled after them, as in "
                 "`sojourn meter ticks:5 all`");
    return obeyed;
}
