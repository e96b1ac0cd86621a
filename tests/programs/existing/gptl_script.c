/*
 * Makes the GPTL calls that its arguments spell, such as `init start:a stop:a print:out`, and
 * prints those that fail. `timed:a` sleeps inside a timer, and prints bounds on its seconds.
 */
#include <gptl.h>
#include <pthread.h>
#include <sojourn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int pair(const char *name)
{
    int result = GPTLstart(name);
    return GPTLstop(name) | result;
}

static void *pair_in_thread(void *name)
{
    pair(name);
    return NULL;
}

static int in_thread(char *name)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, pair_in_thread, name) || pthread_join(thread, NULL);
}

static int timed(const char *name)
{
    int64_t before_ns = sj_now_ns();
    int result = GPTLstart(name);
    int64_t first_ns = sj_now_ns();
    usleep(20000);
    int64_t last_ns = sj_now_ns();
    result |= GPTLstop(name);
    printf("%f %f\n", (double)(last_ns - first_ns) / 1e9, (double)(sj_now_ns() - before_ns) / 1e9);
    return result;
}

static int print_count(const char *name)
{
    int count;
    int result = GPTLget_count(name, -1, &count);
    return result ? result : printf("%d\n", count) < 0;
}

/* NOLINTNEXTLINE(readability-function-cognitive-complexity) */
static int call(const char *verb, char *name, double number)
{
#define ON(word, result)         \
    if (strcmp(verb, word) == 0) \
    return result
    ON("init", GPTLinitialize());
    ON("finalize", GPTLfinalize());
    ON("enable", GPTLenable());
    ON("disable", GPTLdisable());
    ON("option", GPTLsetoption((int)strtol(name, NULL, 10), (int)number));
    ON("start", GPTLstart(name));
    ON("stop", GPTLstop(name));
    ON("pair", pair(name));
    ON("thread", in_thread(name));
    ON("timed", timed(name));
    ON("give", GPTLstartstop_val(name, number));
    ON("reset", *name ? GPTLreset_timer(name) : GPTLreset());
    ON("count", print_count(name));
    ON("print", GPTLpr_file(name));
    ON("enter", sj_start(name));
    ON("leave", sj_stop(name));
    abort();
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *rest = argv[i];
        const char *verb = strsep(&rest, ":");
        char *name = rest ? strsep(&rest, ":") : "";
        if (call(verb, name, rest ? strtod(rest, NULL) : 0) != 0)
            printf("%s failed\n", verb);
    }
    return 0;
}
