#include "analysis/locks/rows.h"

#include "base/hash.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_keys(const struct section_key *a, const struct section_key *b)
{
    int order = compare_texts(b->space, a->space); /* "user", "kernel", none. */
    order = order ? order : a->untraced - b->untraced;
    order = order ? order : (int)a->event - (int)b->event;
    return order ? order : compare_texts(b->access, a->access);
}

static struct lock_section *section_for(struct lock_sections *sections, struct section_key key)
{
    FOR_EACH(section, &sections->each) {
        if (compare_keys(&section->key, &key) == 0)
            return section;
    }
    struct lock_section *section = ARRAY_PUSH(&sections->each);
    sections->out_of_memory |= !section;
    if (section)
        *section = (struct lock_section){.key = key, .count = UNKNOWN, .total_ns = UNKNOWN};
    return section;
}

static const char *intern(struct lock_sections *sections, const char *text, size_t length)
{
    const char *kept = pool_intern(&sections->pool, text, length);
    sections->out_of_memory |= !kept;
    return kept;
}

/* With whole functions, code without symbols is named by its file, which stands for all of it. */
static const char *view_call_site(struct lock_sections *sections, const char *text)
{
    if (!text)
        return NULL;
    return intern(sections, text,
                  sections->view->whole_functions ? call_site_function_length(text)
                                                  : strcspn(text, "\n"));
}

static const char *next_line(const char *lines)
{
    const char *end = strchr(lines, '\n');
    return end ? end + 1 : NULL;
}

/* The lines that the view shows of a stack. */
static const char *view_stack(struct lock_sections *sections, int64_t stack)
{
    if (!known(stack) || !sections->view->depth)
        return NULL;

    char *lines = stack_lines(sections->profile, stack, !sections->view->whole_functions);
    sections->out_of_memory |= !lines;
    const char *end = lines;
    for (int64_t i = 0; end && i < sections->view->depth; i++)
        end = next_line(end);
    const char *shown =
        lines ? intern(sections, lines, end ? (size_t)(end - lines - 1) : SIZE_MAX) : NULL;
    free(lines);
    return shown;
}

static void weigh(struct lock_sections *sections, struct lock_section *section,
                  struct hottest *hottest, const char *text, int64_t weight)
{
    if (!text)
        return;
    /* The rows move, but a member's distance from the first of them does not. */
    uint64_t member = (const char *)hottest - (const char *)section->rows.items;
    int64_t sum = leaders_add(&section->leaders, member, (uintptr_t)text, weight);
    sections->out_of_memory |= section->leaders.out_of_memory;
    if (known(sum))
        *hottest = (struct hottest){text, sum};
}

static struct lock_row *row_for(struct lock_sections *sections, struct lock_section *section,
                                const struct lock_row *item)
{
    const struct lock_view *view = sections->view;
    uint64_t lock = view->any_lock ? 0 : (uintptr_t)item->lock.text;
    uint64_t caller = view->any_caller ? 0 : (uintptr_t)item->caller.text;
    if (known(item->start_ns))
        lock = section->rows.count;

    int64_t index = ARRAY_INTERN(&section->rows, &section->row_of_key, lock,
                                 hash_pair(caller, (uintptr_t)item->stack),
                                 {.stack = item->stack,
                                  .count = UNKNOWN,
                                  .total_ns = UNKNOWN,
                                  .tid = item->tid,
                                  .start_ns = item->start_ns});
    sections->out_of_memory |= !known(index);
    return known(index) ? &section->rows.items[index] : NULL;
}

static void add_to_row(struct lock_sections *sections, struct lock_section *section,
                       const struct lock_row *item)
{
    struct lock_row *row = row_for(sections, section, item);
    if (!row)
        return;
    row->count = add_known(row->count, item->count);
    row->total_ns = add_known(row->total_ns, item->total_ns);
    row->readers = known(row->readers) && known(item->readers)
                       ? add_known(row->readers, item->readers)
                       : UNKNOWN;
    if (sections->view->histograms)
        sections->out_of_memory |=
            !histogram_merge(&row->histogram, &sections->pool, &item->histogram);
    int64_t weight = section_is_by_time(section, sections->view) ? item->total_ns : item->count;
    weigh(sections, section, &row->lock, item->lock.text, weight);
    weigh(sections, section, &row->caller, item->caller.text, weight);
    weigh(sections, section, &row->holder, item->holder.text, item->total_ns);
    weigh(sections, section, &row->holder_stack, item->holder_stack.text, item->total_ns);
}

/* Charges the item to every call site on its stack; to a recursive one only once. */
static void add_generated(struct lock_sections *sections, struct lock_section *section,
                          struct lock_row item)
{
    const char *stack = item.stack ? item.stack : item.caller.text;
    item.stack = item.holder.text = item.holder_stack.text = NULL;
    for (const char *line = stack; line; line = next_line(line)) {
        size_t length = strcspn(line, "\n");
        const char *earlier = stack;
        while (earlier != line && (strncmp(earlier, line, length) != 0 || earlier[length] != '\n'))
            earlier = strchr(earlier, '\n') + 1;
        item.caller.text = intern(sections, line, length);
        if (earlier == line)
            add_to_row(sections, section, &item);
    }
}

static void add_item(struct lock_sections *sections, struct section_key key, int64_t stack,
                     struct lock_row item)
{
    const struct lock_view *view = sections->view;
    struct lock_section *section = section_for(sections, key);
    if (!section)
        return;

    section->count = add_known(section->count, item.count);
    section->total_ns = add_known(section->total_ns, item.total_ns);
    const char *lock = item.lock.text;
    if (lock)
        item.lock.text =
            intern(sections, lock, view->whole_arrays ? lock_family_length(lock) : SIZE_MAX);
    item.caller.text = view_call_site(sections, item.caller.text);
    item.holder.text = view_call_site(sections, item.holder.text);
    item.stack = view->any_caller && !view->generated ? NULL : view_stack(sections, stack);
    if (view->generated && !view->any_caller)
        add_generated(sections, section, item);
    else
        add_to_row(sections, section, &item);
}

static void add_lock(struct lock_sections *sections, const struct lock *lock)
{
    struct section_key key = {lock->space, lock_event_named(lock->event), lock->access,
                              !known(lock->count)};
    bool shared = same_text(lock->access, ACCESS_READ);
    if (key.event == EVENT_COUNT || !key.space || (lock->count == 0 && lock->total_ns <= 0))
        return;
    add_item(sections, key, lock->stack,
             (struct lock_row){.lock.text = lock->lock,
                               .caller.text = lock->caller,
                               .holder.text = lock->holder,
                               .holder_stack.text = view_stack(sections, lock->holder_stack),
                               .count = lock->count,
                               .total_ns = lock->total_ns,
                               .readers = shared ? lock->readers : lock->count,
                               .histogram = lock->histogram,
                               .start_ns = UNKNOWN});
}

static void add_trace(struct lock_sections *sections, const struct lock_trace *trace)
{
    struct section_key key = {trace->space, lock_event_named(trace->event)};
    if (key.event == EVENT_COUNT || !key.space)
        return;
    add_item(sections, key, trace->stack,
             (struct lock_row){.lock.text = trace->lock,
                               .caller.text = trace->caller,
                               .holder.text = trace->holder,
                               .count = 1,
                               .total_ns = trace->duration_ns,
                               .readers = is_rw_event(key.event) ? UNKNOWN : 1,
                               .tid = trace->tid,
                               .start_ns = known_or(trace->start_ns, 0)});
}

static void add_sample(struct lock_sections *sections, const struct sample *sample)
{
    char cpu[32];
    snprintf(cpu, sizeof(cpu), "cpu[%d]", (int)known_or(sample->cpu, 0));
    add_item(sections, (struct section_key){.event = EVENT_PROFILE}, sample->stack,
             (struct lock_row){.lock.text = known(sample->cpu) ? cpu : NULL,
                               .caller.text = sample->caller,
                               .count = sample->count,
                               .total_ns = sample->cpu_ns,
                               .readers = sample->count,
                               .start_ns = UNKNOWN});
}

static int compare_rows(const void *left, const void *right, void *by_time)
{
    const struct lock_row *a = left;
    const struct lock_row *b = right;
    int order = *(bool *)by_time ? compare64(b->total_ns, a->total_ns) : 0;
    order = order ? order : compare64(a->start_ns, b->start_ns);
    order = order ? order : compare64(b->count, a->count);
    order = order ? order : compare64(b->total_ns, a->total_ns);
    order = order ? order : compare_texts(a->lock.text, b->lock.text);
    order = order ? order : compare_texts(a->caller.text, b->caller.text);
    return order ? order : compare_texts(a->stack, b->stack);
}

static int compare_sections(const void *left, const void *right)
{
    return compare_keys(&((const struct lock_section *)left)->key,
                        &((const struct lock_section *)right)->key);
}

void lock_sections_build(struct lock_sections *sections, const struct profile *profile,
                         const struct lock_view *view)
{
    *sections = (struct lock_sections){.profile = profile, .view = view};
    if (view->traces) {
        FOR_EACH(trace, &profile->lock_traces)
            add_trace(sections, trace);
    } else {
        FOR_EACH(lock, &profile->locks)
            add_lock(sections, lock);
    }

    FOR_EACH(sample, &profile->samples)
        add_sample(sections, sample);
    FOR_EACH(section, &sections->each) {
        bool by_time = section_is_by_time(section, view);
        if (section->rows.count)
            qsort_r(section->rows.items, section->rows.count, sizeof(struct lock_row), compare_rows,
                    &by_time);
    }
    ARRAY_SORT(&sections->each, compare_sections);
}

void lock_sections_free(struct lock_sections *sections)
{
    FOR_EACH(section, &sections->each) {
        ARRAY_FREE(&section->rows);
        map_free(&section->row_of_key);
        leaders_free(&section->leaders);
    }
    ARRAY_FREE(&sections->each);
    pool_free(&sections->pool);
}
