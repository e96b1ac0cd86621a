#include "stacks/search.h"

#include "stacks/symbols.h"

#include <string.h>

enum {
    LEAF_LIMIT_BYTES = 256,
    CALLER_FRAME_LIMIT_BYTES = 16 << 10,
    STEP_LIMIT = 4 * WALK_DEPTH_LIMIT, /* For all that one search tries. */
};

/* Whether a call leads to a function. */
enum link {
    LINK_NONE,
    LINK_POSSIBLE, /* It goes through a pointer. */
    LINK_CERTAIN,
};

struct function {
    struct module *module; /* NULL if nothing is known of it. */
    struct extent extent;
};

static struct function function_of(const struct cursor *cursor)
{
    struct function function = {cursor->module};
    if (!function.module ||
        !symbols_extent(function.module, cursor->address - cursor->is_return, &function.extent))
        function.module = NULL;
    return function;
}

struct tail_search {
    const struct function *callee;
    struct function from;
    enum link link;
};

static bool note_tail_call(void *context, const struct instruction *instruction, uint64_t address)
{
    (void)address;
    struct tail_search *search = context;
    if ((instruction->effect != EFFECT_JUMP && instruction->effect != EFFECT_BRANCH) ||
        extent_has(&search->from.extent, instruction->target))
        return true;

    /* Most jumps out of a function go to its own cold part, and come back. */
    if (search->from.module == search->callee->module &&
        extent_has(&search->callee->extent, instruction->target))
        search->link = LINK_CERTAIN;
    else if (instruction->effect == EFFECT_JUMP)
        search->link = LINK_POSSIBLE;
    return search->link != LINK_CERTAIN;
}

/* A function that ends in a jump has left no frame between its caller and where it went. */
static enum link link_by_jumps(struct module *module, uint64_t target,
                               const struct function *callee)
{
    static struct map answers;
    int64_t *answer = map_at(&answers, (uintptr_t)module ^ target << 32,
                             (uintptr_t)callee->module ^ callee->extent.start << 32);
    if (answer && known(*answer))
        return (enum link) * answer;

    struct tail_search search = {callee, {module}};
    if (!symbols_extent(module, target, &search.from.extent) ||
        !code_visit(module, &search.from.extent, note_tail_call, &search))
        search.link = LINK_POSSIBLE;
    if (answer)
        *answer = search.link;
    return search.link;
}

/* Where a call in the cursor's module goes, through the PLT or the GOT. False if that is unknown.
 */
static bool find_target(const struct cursor *cursor, struct callee called, struct module **module,
                        uint64_t *address)
{
    *module = cursor->module;
    *address = called.target;
    if (!called.slot)
        return called.target;

    const struct mapping *mapping = NULL;
    if (process_read(cursor->space->pid, cursor->mapping->bias + called.slot, address,
                     sizeof(*address)))
        mapping = space_find(cursor->space, *address);
    if (!mapping || !mapping->module)
        return false;
    *module = mapping->module;
    *address -= mapping->bias;
    return true;
}

static enum link link_of_call(const struct cursor *site, struct callee called,
                              const struct function *callee)
{
    struct module *module;
    uint64_t address;
    if (!callee->module || !find_target(site, called, &module, &address))
        return LINK_POSSIBLE;
    if (module == callee->module && extent_has(&callee->extent, address))
        return LINK_CERTAIN;

    /* The slot may be a variable, which has changed since. */
    enum link link = link_by_jumps(module, address, callee);
    return link == LINK_NONE && !called.target ? LINK_POSSIBLE : link;
}

static enum link link_of(const struct cursor *site, const struct function *callee)
{
    if (!site->rule || site->rule->kind == RULE_SIGNAL || site->rule->starts_here ||
        !site->is_return || site->module->problem)
        return LINK_POSSIBLE;
    if (!site->rule->call_bytes)
        return site->rule->kind == RULE_ROOT ? LINK_POSSIBLE : LINK_NONE;
    return link_of_call(site, site->rule->callee, callee);
}

enum verdict {
    VERDICT_STALE, /* The frames contradict each other. */
    VERDICT_LIVE,
    VERDICT_DOUBTFUL,
};

struct trial {
    struct function function; /* Whose frame is sought. */
    enum link link;           /* To it, from the first caller. */
    uint64_t highest;         /* That its caller's sp can be. */
    int steps;
};

/* The calls with which libc starts a thread are made once. */
static bool starts_thread(const struct cursor *site)
{
    const char *name =
        site->module ? symbols_function(site->module, site->address, SYMBOL_RETURN) : NULL;
    if (name && (!strcmp(name, "start_thread") || strstr(name, "__libc_start_")))
        return true;
    return cursor_kind(site) == RULE_ROOT ||
           (!name && site->module && module_is_libc(site->module));
}

static bool is_in(const struct cursor *cursor, const struct function *function)
{
    return function->module && cursor->module == function->module &&
           extent_has(&function->extent, cursor->address - cursor->is_return);
}

/* A frame that has returned is followed, further up, by the true call of the function. */
static bool is_rival(const struct cursor *site, const struct trial *trial)
{
    if (site->floor > trial->highest)
        return false;
    enum link link = link_of(site, &trial->function);
    return link == LINK_CERTAIN || (link == trial->link && !starts_thread(site));
}

/* Follows a possible caller to the root, and checks that each call leads to the frame below it. */
static enum verdict judge(struct cursor cursor, struct trial *trial)
{
    bool has_rival = false;
    /* A library hardly calls its caller back, and a function hardly jumps back to its own. */
    bool may_recur = trial->link == LINK_CERTAIN ||
                     (cursor.module == trial->function.module &&
                      !(is_in(&cursor, &trial->function) && cursor.rule->callee.target));
    while (cursor_kind(&cursor) != RULE_ROOT) {
        enum rule_kind kind = cursor_kind(&cursor);
        if (kind == RULE_NONE || ++trial->steps > STEP_LIMIT)
            return VERDICT_DOUBTFUL;
        /* Is this what it called earlier, or is it running twice? */
        if (is_in(&cursor, &trial->function) && cursor.floor <= trial->highest)
            return may_recur ? VERDICT_DOUBTFUL : VERDICT_STALE;

        struct function callee = function_of(&cursor);
        if (!cursor_step(&cursor)) {
            /* Without tables a failure proves nothing. */
            if (kind != RULE_RECORD && kind != RULE_CODE)
                return VERDICT_STALE;
            return trial->link == LINK_CERTAIN && !has_rival ? VERDICT_LIVE : VERDICT_DOUBTFUL;
        }
        if (link_of(&cursor, &callee) == LINK_NONE)
            return VERDICT_STALE;
        has_rival |= cursor.is_return && is_rival(&cursor, trial);
    }
    return has_rival ? VERDICT_DOUBTFUL : VERDICT_LIVE;
}

bool search_frame_pointer(struct cursor *cursor)
{
    struct rule *rule = cursor->rule;
    rule_fp_distance(rule, cursor->module, cursor->address);
    uint64_t lowest = cursor->floor + rule->fp_distance;
    if (!rule->fp_slack) {
        registers_set(&cursor->registers, REGISTER_FP, lowest);
        if (!rule->distance_proven) {
            struct function function = function_of(cursor);
            struct cursor caller = *cursor;
            rule->distance_proven = cursor_step(&caller) && link_of(&caller, &function);
        }
        return rule->distance_proven;
    }

    struct trial trial = {function_of(cursor), .highest = lowest + rule->fp_slack + 16};
    uint64_t word;
    for (uint64_t fp = lowest; fp - lowest <= (uint64_t)rule->fp_slack; fp += sizeof(fp)) {
        /* A frame record: the caller's frame pointer, and then a return address. */
        if (!cursor_read(cursor, fp + sizeof(fp), &word))
            break;
        if (!space_find(cursor->space, cursor_plain_address(word)))
            continue;
        struct cursor caller = *cursor;
        registers_set(&caller.registers, REGISTER_FP, fp);
        if (!cursor_step(&caller) || !(trial.link = link_of(&caller, &trial.function)))
            continue;

        enum verdict verdict = judge(caller, &trial);
        if (verdict == VERDICT_LIVE)
            registers_set(&cursor->registers, REGISTER_FP, fp);
        if (verdict != VERDICT_STALE)
            return verdict == VERDICT_LIVE;
    }
    return false;
}

static bool move_to(struct cursor *cursor, uint64_t pc, uint64_t sp)
{
    registers_set(&cursor->registers, REGISTER_PC, cursor_plain_address(pc));
    registers_set(&cursor->registers, REGISTER_SP, sp);
    cursor->floor = sp;
    cursor->is_return = true;
    return cursor_locate(cursor) && cursor->rule && cursor->rule->call_bytes;
}

#if defined(__x86_64__)

/* glibc ends the tables of clone before its system call. The call that came there tells its start.
 */
enum search_result search_leaf_caller(struct cursor *cursor)
{
    struct cursor caller = *cursor;
    uint64_t pc;
    struct module *module;
    uint64_t start;
    if (cursor_kind(cursor) != RULE_RECORD || !cursor_read(cursor, cursor->floor, &pc) ||
        !move_to(&caller, pc, cursor->floor + sizeof(pc)) ||
        !find_target(&caller, caller.rule->callee, &module, &start) || module != cursor->module ||
        cursor->address - start > LEAF_LIMIT_BYTES)
        return SEARCH_FAILED;

    struct extent before_it = {start, cursor->address + INSTRUCTION_LIMIT_BYTES};
    struct frame_shape shape;
    code_shape(module, &before_it, cursor->address, &shape);
    if (shape.depth != 0)
        return SEARCH_FAILED;
    *cursor = caller;
    return SEARCH_CALLER;
}

#else

struct call_search {
    const struct cursor *leaf;
    struct function callee;
    struct cursor in_caller; /* Only its mapping and module are of use. */
    uint64_t sp;
    uint64_t slot; /* Where the caller must have saved its return address. */
    struct cursor found;
    int count;
};

static bool note_call(void *context, const struct instruction *call, uint64_t address)
{
    struct call_search *search = context;
    if (call->effect != EFFECT_CALL || !call->target ||
        link_of_call(&search->in_caller, code_callee(search->in_caller.module, call),
                     &search->callee) != LINK_CERTAIN)
        return true;

    struct cursor site = *search->leaf;
    site.registers.known = 0;
    if (!move_to(&site, search->in_caller.mapping->bias + address + call->size, search->sp) ||
        (site.rule->cfa.base == REGISTER_FP && !search_frame_pointer(&site)))
        return true;
    uint64_t cfa =
        site.registers.values[site.rule->cfa.base] + site.rule->cfa.offset + site.rule->cfa_offset;
    struct location saved = site.rule->return_address;
    if ((saved.base == BASE_CFA ? cfa : search->sp) + saved.offset == search->slot &&
        !search->count++)
        search->found = site;
    return true;
}

/*
 * The return address is in a register that only the kernel knows. But the caller has saved its own,
 * the call there names the caller, and the caller's code has the call of the leaf.
 */
enum search_result search_leaf_caller(struct cursor *cursor)
{
    const struct rule *rule = cursor->rule;
    bool has_table = rule && rule->kind != RULE_RECORD;
    if (!rule || rule->kind > RULE_RECORD || registers_have(&cursor->registers, ARM_RETURN) ||
        (has_table && (rule->cfa.base != REGISTER_SP || rule->return_address.base != ARM_RETURN)))
        return SEARCH_FAILED;
    struct call_search search = {cursor, function_of(cursor)};
    search.sp = cursor->floor + (has_table ? rule->cfa.offset + rule->cfa_offset : 0);

    uint64_t pc;
    for (search.slot = search.sp; search.slot - search.sp < CALLER_FRAME_LIMIT_BYTES &&
                                  cursor_read(cursor, search.slot, &pc);
         search.slot += sizeof(pc)) {
        struct cursor outer = *cursor;
        outer.registers.known = 0;
        if (!space_find(cursor->space, cursor_plain_address(pc)) ||
            !move_to(&outer, pc, search.slot + sizeof(pc)))
            continue;

        struct function caller;
        uint64_t start;
        if (find_target(&outer, outer.rule->callee, &caller.module, &start) &&
            symbols_extent(caller.module, start, &caller.extent)) {
            search.in_caller = outer;
            search.in_caller.module = caller.module;
            FOR_EACH(mapping, &cursor->space->mappings) {
                if (mapping->module == caller.module && mapping->placed)
                    search.in_caller.mapping = mapping;
            }
            code_visit(caller.module, &caller.extent, note_call, &search);
        }
        struct trial trial = {.link = LINK_POSSIBLE};
        if (search.count && judge(search.found, &trial) == VERDICT_STALE)
            search.count = 0;
        if (search.count) {
            *cursor = search.found;
            return search.count == 1 ? SEARCH_CALLER : SEARCH_SOME_CALL;
        }

        /* GCC puts the frame record at the very bottom, where nothing stale can be. */
        uint64_t fp;
        if (search.slot != search.sp + sizeof(pc) || !cursor_read(cursor, search.sp, &fp))
            continue;
        outer.registers.known &= ~(UINT64_C(1) << REGISTER_SP);
        registers_set(&outer.registers, REGISTER_FP, fp);
        if (judge(outer, &trial) == VERDICT_LIVE) {
            *cursor = outer;
            return SEARCH_CALLERS_CALLER;
        }
    }
    return SEARCH_FAILED;
}

#endif
