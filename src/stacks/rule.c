#include "stacks/rule.h"

#include "stacks/go_tables.h"
#include "stacks/symbols.h"

#include <dwarf.h>
#include <string.h>

#define BIT(number) (UINT64_C(1) << (number))

#if defined(__x86_64__)
#define CALLEE_SAVED (BIT(3) | BIT(X86_FP) | BIT(12) | BIT(13) | BIT(14) | BIT(15))
#define RETURN_COLUMN X86_RETURN
#define CALL_BYTES 8 /* What a call pushes. */
#define ENTRY_RETURN ((struct location){BASE_CFA, true, -8})
#else
#define CALLEE_SAVED (BIT(ARM_RETURN) - BIT(19))
#define RETURN_COLUMN ARM_RETURN
#define CALL_BYTES 0
#define ENTRY_RETURN ((struct location){ARM_RETURN})
#endif

enum {
    ENTRY_LIMIT_BYTES = 128,
    EXPRESSION_DEPTH = 8,
    NO_BASE = BASE_CFA + 1,
};

const struct rule rule_of_record = {
    .kind = RULE_RECORD,
    .cfa = {REGISTER_FP, false, 16},
    .return_address = {BASE_CFA, true, -8},
    .saved_count = 1,
    .saved = {{REGISTER_FP, {BASE_CFA, true, -16}}},
};

/* A location, plus a constant. */
struct term {
    struct location location;
    int64_t constant;
};

static bool fold_constants(uint8_t operation, uint64_t a, uint64_t b, int64_t *result)
{
    if (operation == DW_OP_and)
        *result = (int64_t)(a & b);
    else if (operation == DW_OP_ge)
        *result = a >= b;
    else if (operation == DW_OP_shl && b < 64)
        *result = (int64_t)(a << b);
    else
        return false;
    return true;
}

static bool push_term(const Dwarf_Op *step, uint64_t address, struct term *term)
{
    uint64_t number = step->atom - DW_OP_breg0;
    *term = (struct term){{NO_BASE}, (int64_t)step->number};
    if (step->atom == DW_OP_bregx || step->atom == DW_OP_regx) {
        number = step->number;
        term->constant = step->atom == DW_OP_bregx ? (int64_t)step->number2 : 0;
    } else if (step->atom == DW_OP_call_frame_cfa) {
        *term = (struct term){{BASE_CFA}};
        return true;
    } else if (step->atom >= DW_OP_lit0 && step->atom <= DW_OP_lit31) {
        term->constant = step->atom - DW_OP_lit0;
        return true;
    }

    /* The table of a PLT tells by the address how much its entry has pushed. */
    if (CALL_BYTES && number == RETURN_COLUMN)
        term->constant = (int64_t)(address + term->constant);
    else
        term->location.base = (uint8_t)number;
    return number < REGISTER_PC;
}

/* Reduces an expression of the tables to a term, as all that toolchains write can be. */
static bool reduce(const Dwarf_Op *steps, size_t count, uint64_t address, struct term *result)
{
    struct term terms[EXPRESSION_DEPTH];
    size_t depth = 0;
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        struct term *top = &terms[depth ? depth - 1 : 0];
        bool on_constant = depth > 1 && top->location.base == NO_BASE;
        if (depth && step->atom == DW_OP_plus_uconst) {
            top->constant = (int64_t)(top->constant + step->number);
        } else if (depth && step->atom == DW_OP_deref && !top->location.is_loaded) {
            *top = (struct term){{top->location.base, true, (int32_t)top->constant}};
        } else if (on_constant && step->atom == DW_OP_plus) {
            top[-1].constant = (int64_t)((uint64_t)top[-1].constant + top->constant);
            depth--;
        } else if (on_constant && top[-1].location.base == NO_BASE &&
                   fold_constants(step->atom, top[-1].constant, top->constant, &top[-1].constant)) {
            depth--;
        } else if (step->atom != DW_OP_stack_value &&
                   (depth == EXPRESSION_DEPTH || !push_term(step, address, &terms[depth++]))) {
            return false;
        }
    }
    if (!depth)
        return false;
    *result = terms[depth - 1];
    return result->location.base != NO_BASE && result->constant == (int32_t)result->constant;
}

enum saving {
    SAVING_NONE, /* The register still has the caller's value. */
    SAVING_UNDEFINED,
    SAVING_FOUND,
    SAVING_OBSCURE,
};

static enum saving find_saved(Dwarf_Frame *frame, int number, struct location *location)
{
    Dwarf_Op room[3];
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
        return SAVING_OBSCURE;
    if (count == 0)
        return steps ? SAVING_UNDEFINED : SAVING_NONE;

    struct term term;
    if (!reduce(steps, count, 0, &term) || term.location.is_loaded)
        return SAVING_OBSCURE;
    bool is_value = steps[count - 1].atom == DW_OP_stack_value || steps->atom == DW_OP_regx;
    *location = (struct location){term.location.base, !is_value, (int32_t)term.constant};
    return SAVING_FOUND;
}

static enum rule_kind read_table(Dwarf_Frame *frame, uint64_t address, struct rule *rule)
{
    int column = dwarf_frame_info(frame, NULL, NULL, NULL);
    enum saving saving = find_saved(frame, column, &rule->return_address);
    if (saving == SAVING_UNDEFINED)
        return RULE_ROOT;
    if (saving == SAVING_OBSCURE || column < 0 || column >= REGISTER_PC)
        return RULE_NONE;
    if (saving == SAVING_NONE)
        rule->return_address = (struct location){(uint8_t)column};

    Dwarf_Op *steps;
    size_t count;
    struct term cfa;
    if (dwarf_frame_cfa(frame, &steps, &count) != 0 || !reduce(steps, count, address, &cfa) ||
        cfa.location.base == BASE_CFA)
        return RULE_NONE;
    rule->cfa = cfa.location;
    rule->cfa_offset = (int32_t)cfa.constant;

    /* libdw takes a register that the tables do not mention, %rbx for one, to be undefined. */
    for (int number = 0; number < REGISTER_PC; number++) {
        struct saved_register *saved = &rule->saved[rule->saved_count];
        saving = CALLEE_SAVED & BIT(number) ? find_saved(frame, number, &saved->location)
                                            : SAVING_OBSCURE;
        saved->number = number;
        rule->saved_count += saving == SAVING_FOUND;
        rule->kept |= saving == SAVING_NONE || saving == SAVING_UNDEFINED ? BIT(number) : 0;
    }
    return RULE_TABLE;
}

/* Go looks a return address up as it is, since its runtime makes some up. */
static enum rule_kind read_go(const struct module *module, const struct go_function *function,
                              uint64_t address, const uint8_t *code, struct rule *rule)
{
    rule->leaves_for_c = !strcmp(function->name, "runtime.asmcgocall") && rule->call_bytes &&
                         instruction_goroutine_slots(code, &rule->goroutine_at, &rule->depth_at);
    /* The scheduler and the collector run on a stack of the thread's own, which begins at these. */
    if (function->is_root || !strcmp(function->name, "runtime.mcall") ||
        !strcmp(function->name, "runtime.morestack") ||
        !strcmp(function->name, "runtime.systemstack"))
        return RULE_ROOT;

    int64_t bytes =
        go_frame_bytes(module->go, function, address - (address == function->extent.end));
    if (bytes < 0 || bytes > INT32_MAX - CALL_BYTES ||
        (function->switches_stacks && !rule->leaves_for_c))
        return RULE_NONE;
    rule->cfa = (struct location){REGISTER_SP, false, (int32_t)bytes + CALL_BYTES};
    rule->return_address =
        CALL_BYTES || !bytes ? ENTRY_RETURN : (struct location){REGISTER_SP, true};
    return RULE_TABLE;
}

/* A return address may be the function's end, so the call's first byte stands for it. */
static bool find_shape(struct module *module, uint64_t address, const struct rule *rule,
                       struct frame_shape *shape)
{
    struct extent function;
    address -= rule->call_bytes;
    return symbols_extent(module, address, &function) &&
           code_shape(module, &function, address, shape) && shape->depth < INT32_MAX / 2;
}

static enum rule_kind read_code(struct module *module, uint64_t address, struct rule *rule)
{
    struct frame_shape shape;
    bool followed = find_shape(module, address, rule, &shape);
    if (followed && shape.slack_above_fp && known(shape.fp_depth))
        return RULE_NONE;
    if (!followed || shape.slack_above_fp) {
        rule->cfa = rule_of_record.cfa;
        rule->return_address = rule_of_record.return_address;
        rule->saved[rule->saved_count++] = *rule_of_record.saved;
        return RULE_RECORD;
    }

    rule->cfa = (struct location){REGISTER_SP, false, (int32_t)shape.depth + CALL_BYTES};
    if (shape.slack_below_fp && known(shape.fp_depth))
        rule->cfa = (struct location){REGISTER_FP, false, (int32_t)(shape.fp_depth + CALL_BYTES)};
    rule->return_address = ENTRY_RETURN;
    if (known(shape.saved_return))
        rule->return_address = (struct location){BASE_CFA, true, (int32_t)-shape.saved_return};
    if (known(shape.saved_fp))
        rule->saved[rule->saved_count++] = (struct saved_register){
            REGISTER_FP, {BASE_CFA, true, (int32_t)(-shape.saved_fp - CALL_BYTES)}};
    else
        rule->kept = BIT(REGISTER_FP);
    return RULE_CODE;
}

static bool is_named(struct module *module, uint64_t address, const char *part)
{
    const char *name = symbols_function(module, address, 0);
    return name && strstr(name, part);
}

/* False if the file has no call there. One that cannot be read gets the benefit of the doubt. */
static bool read_call(const struct module *module, uint64_t address, struct rule *rule)
{
    uint8_t before[INSTRUCTION_LIMIT_BYTES] = {0};
    size_t length = 0;
    for (size_t wanted = sizeof(before); !length && wanted; wanted /= 2)
        length = module_read(module, address - wanted, before + sizeof(before) - wanted, wanted);

    struct instruction call;
    if (!length || !code_call_before(module, before, address, &call))
        return !length;
    rule->call_bytes = call.size;
    rule->callee = code_callee(module, &call);
    return true;
}

static enum rule_kind read_rule(struct module *module, uint64_t address, bool is_return,
                                struct rule *rule)
{
    uint8_t code[INSTRUCTION_LIMIT_BYTES] = {0};
    module_read(module, address, code, sizeof(code));
    if (instruction_ends_signal(code))
        return RULE_SIGNAL;

    bool is_possible = !is_return || read_call(module, address, rule);
    struct go_function function;
    if (go_function_at(module->go, address - is_return, &function))
        return read_go(module, &function, address, code, rule);
    if (!is_possible) {
        rule->starts_here = instruction_ends_coroutine(code);
        return rule->starts_here ? RULE_ROOT : RULE_INVALID;
    }

    Dwarf_Frame *frame;
    if (module->tables && dwarf_cfi_addrframe(module->tables, address - is_return, &frame) == 0) {
        enum rule_kind kind = read_table(frame, address, rule);
        free(frame);
        return kind;
    }
    /* The dynamic linker's entry has no table, nor has musl's start of a thread. */
    if (is_return && ((module->entry && address - module->entry < ENTRY_LIMIT_BYTES) ||
                      is_named(module, address - 1, "__clone")))
        return RULE_ROOT;
    return read_code(module, address, rule);
}

struct rule *rule_at(struct module *module, uint64_t address, bool is_return)
{
    int64_t earlier = map_get(&module->rules, address, is_return);
    if (known(earlier))
        return (struct rule *)earlier;

    int64_t *slot = map_at(&module->rules, address, is_return);
    struct rule *rule = slot ? module_allocate(sizeof(*rule)) : NULL;
    if (!rule)
        return NULL;
    *slot = (int64_t)rule;
    rule->kind = read_rule(module, address, is_return, rule);
    return rule;
}

void rule_fp_distance(struct rule *rule, struct module *module, uint64_t address)
{
    if (rule->distance_sought)
        return;
    rule->distance_sought = true;

    struct frame_shape shape;
    bool found = find_shape(module, address, rule, &shape) && known(shape.fp_depth);
    rule->fp_distance = found ? (int32_t)(shape.depth - shape.fp_depth) : 0;
    rule->fp_slack = found ? (int32_t)shape.slack_below_fp : ALLOCA_LIMIT_BYTES;
}
