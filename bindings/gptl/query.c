/* Reading and resetting from inside the program. */
#include "totals.h"

#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static struct gptl_name cut(const char *name)
{
    struct gptl_name copy;
    snprintf(copy.text, sizeof(copy.text), "%s", name ? name : "");
    return copy;
}

static int thread_meant(int thread)
{
    return thread < 0 ? gptl_thread_number(0) : thread;
}

static int find(const char *function, const char *name, int thread, struct gptl_path *sum)
{
    struct totals totals = {0};
    struct gptl_name wanted = cut(name);
    int result = totals_collect(&totals, function, wanted.text);
    thread = thread_meant(thread);
    bool found = false;
    FOR_EACH(total, &totals.list) {
        if (total->thread == thread) {
            *sum = total->sum;
            found = true;
        }
    }
    totals_free(&totals);

    if (result == 0 && !found)
        return gptl_fail(function, "thread %d has no timer '%s'", thread, wanted.text);
    return result;
}

/* NOLINTBEGIN(readability-non-const-parameter) */
int GPTLquery(const char *name, int thread, int *count, int *on, double *wall, double *user,
              double *system, long long *counters, int counter_count)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)counters;
    (void)counter_count;
    struct gptl_path sum = {0};
    int result = find(__func__, name, thread, &sum);
    *count = (int)min64(sum.calls, INT_MAX);
    *on = sum.open;
    *wall = seconds_of(sum.wall_ns);
    *user = *system = SJ_NOT_MEASURED;
    return result;
}

int GPTLget_wallclock(const char *name, int thread, double *wall)
{
    struct gptl_path sum = {0};
    int result = find(__func__, name, thread, &sum);
    *wall = seconds_of(sum.wall_ns);
    return result;
}

int GPTLget_count(const char *name, int thread, int *count)
{
    struct gptl_path sum = {0};
    int result = find(__func__, name, thread, &sum);
    *count = (int)min64(sum.calls, INT_MAX);
    return result;
}

int GPTLget_threadwork(const char *name, double *largest, double *imbalance)
{
    struct totals totals = {0};
    int result = totals_collect(&totals, __func__, cut(name).text);
    int64_t largest_ns = 0;
    int64_t sum_ns = 0;
    FOR_EACH(total, &totals.list) {
        largest_ns = max64(largest_ns, total->sum.wall_ns);
        sum_ns = add_known(sum_ns, total->sum.wall_ns);
    }
    int64_t threads = (int64_t)totals.list.count;
    totals_free(&totals);

    *largest = seconds_of(largest_ns);
    *imbalance = seconds_of(largest_ns - sum_ns / max64(threads, 1));
    if (result == 0 && !threads)
        return gptl_fail(__func__, "no thread has a timer '%s'", cut(name).text);
    return result;
}

/* Counts a thread's timers, and copies the name of the one at `index`. */
static int list(const char *function, int thread, int *count, int index, struct gptl_name *name)
{
    struct totals totals = {0};
    int result = totals_collect(&totals, function, NULL);
    thread = thread_meant(thread);
    *count = 0;
    FOR_EACH(total, &totals.list) {
        if (total->thread == thread && (*count)++ == index)
            *name = cut(total->sum.name);
    }
    totals_free(&totals);
    return result;
}

int GPTLget_nregions(int thread, int *count)
{
    struct gptl_name first;
    return list(__func__, thread, count, 0, &first);
}

int GPTLget_regionname(int thread, int index, char *name, int size)
{
    struct gptl_name found = {""};
    int count;
    if (list(__func__, thread, &count, index, &found) != 0)
        return -1;
    if (!*found.text || size < 1)
        return gptl_fail(__func__, "there is no timer number %d, or no room for its name", index);
    snprintf(name, size, "%s", found.text);
    return 0;
}

static int reset(const char *function, const char *name)
{
    struct totals totals = {0};
    int result = totals_collect(&totals, function, name);
    FOR_EACH(total, &totals.list)
        sj_reset(total->sum.name);
    totals_free(&totals);
    gptl_given_forget(name);
    return result;
}

int GPTLreset(void)
{
    return reset(__func__, NULL);
}

int GPTLreset_timer(const char *name)
{
    return reset(__func__, cut(name).text);
}

int GPTLstamp(double *wall, double *user, double *system)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    *wall = seconds_of(sj_now_ns());
    *user = seconds_of(usage.ru_utime.tv_sec * NS_PER_S + usage.ru_utime.tv_usec * NS_PER_US);
    *system = seconds_of(usage.ru_stime.tv_sec * NS_PER_S + usage.ru_stime.tv_usec * NS_PER_US);
    return 0;
}

int gptl_memory_pages(int pages[5])
{
    FILE *file = fopen("/proc/self/statm", "re");
    long long read[5] = {0};
    /* NOLINTNEXTLINE(cert-err34-c) */
    bool whole = file && fscanf(file, "%lld %lld %lld %lld %*d %lld", &read[0], &read[1], &read[2],
                                &read[3], &read[4]) == 5;
    if (file)
        fclose(file);
    for (size_t i = 0; i < COUNT_OF(read); i++)
        pages[i] = (int)min64(read[i], INT_MAX);
    return whole ? 0 : gptl_fail("GPTLget_memusage", "cannot read /proc/self/statm");
}

int GPTLget_memusage(float *resident)
{
    int pages[5];
    int result = gptl_memory_pages(pages);
    *resident = (float)pages[1] * (float)getpagesize() / (1 << 20);
    return result;
}

int GPTLprint_memusage(const char *label)
{
    float resident;
    int result = GPTLget_memusage(&resident);
    if (result == 0)
        printf("%s: rss=%.1f MiB\n", label, resident);
    return result;
}
