/* What is read from instructions, against what the compiler wrote in the tables of real code. */
#include "stacks/rule.h"
#include "support/unit.h"

#include <dlfcn.h>
#include <stdio.h>

struct comparison {
    struct module *module;
    const struct extent *function;
    int64_t agreed;
    int64_t differed;
};

static bool compare_call(void *context, const struct instruction *instruction, uint64_t address)
{
    struct comparison *comparison = context;
    if (instruction->effect != EFFECT_CALL)
        return true;
    const struct rule *rule = rule_at(comparison->module, address + instruction->size, true);
    require(rule && rule->kind != RULE_INVALID);

    struct frame_shape shape;
    if (rule->kind == RULE_TABLE && !rule->cfa.is_loaded &&
        code_shape(comparison->module, comparison->function, address, &shape) &&
        !shape.slack_above_fp && !shape.slack_below_fp) {
        /* Where they count from fp, the ABI still says how sp is aligned at a call. */
        int64_t pushed = REGISTER_SP == X86_SP ? 8 : 0;
        bool agrees = rule->cfa.base == REGISTER_SP ? shape.depth + pushed == rule->cfa_offset
                                                    : shape.fp_depth + pushed == rule->cfa_offset &&
                                                          (shape.depth + pushed) % 16 == 0;
        comparison->agreed += agrees;
        comparison->differed += !agrees;
    }
    return true;
}

TEST(frame_sizes_agree_with_the_tables_of_libc)
{
    Dl_info libc;
    require(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    struct comparison comparison = {module_find(libc.dli_fname, NULL, NULL)};
    require(comparison.module && !comparison.module->problem);

    int64_t undecoded = 0;
    FOR_EACH(function, &comparison.module->functions) {
        /* A cold part begins inside its function's frame. */
        const struct rule *entry = rule_at(comparison.module, function->start, false);
        comparison.function = function;
        if (entry->cfa.base == REGISTER_SP && entry->cfa_offset <= 8 &&
            function->end - function->start < 4096)
            undecoded += !code_visit(comparison.module, function, compare_call, &comparison);
    }
    assert_true(comparison.agreed > 3000);
    assert_in_range(comparison.differed, 0, comparison.agreed / 200);
    assert_in_range(undecoded, 0, 10);
}

RUN_TESTS(cmocka_unit_test(frame_sizes_agree_with_the_tables_of_libc))
