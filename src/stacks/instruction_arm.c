#include "stacks/instruction.h"

#if defined(__aarch64__)

#include <string.h>

enum {
    FP = 29,
    LR = 30,
    SP = 31
};

static uint32_t word_at(const uint8_t *code, size_t index)
{
    uint32_t word;
    memcpy(&word, code + index * sizeof(word), sizeof(word));
    return word;
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static bool find_flow(uint32_t word, uint64_t address, struct instruction *instruction)
{
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        instruction->effect = word >> 31 ? EFFECT_CALL : EFFECT_JUMP;
        instruction->target = address + 4 * signed_field(word, 0, 26);
    } else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
        bool tests_bit = (word & 0x7e000000) == 0x36000000;
        instruction->effect = EFFECT_BRANCH;
        instruction->target = address + 4 * signed_field(word, 5, tests_bit ? 14 : 19);
    } else if ((word & 0xfe9f0000) == 0xd61f0000) { /* br, blr, ret, and their signed forms */
        static const enum effect effects[] = {EFFECT_JUMP, EFFECT_CALL, EFFECT_STOP, EFFECT_STOP};
        instruction->effect = effects[word >> 21 & 3];
    } else if ((word & 0xffe0001f) == 0xd4200000) { /* brk */
        instruction->effect = EFFECT_STOP;
    }
    return instruction->effect != EFFECT_NONE;
}

static void note_store(unsigned number, int64_t at, struct instruction *instruction)
{
    if (number == FP)
        instruction->fp_at = at;
    if (number == LR)
        instruction->return_at = at;
}

/* Loads and stores at sp, which may also move it. */
static void find_transfer(uint32_t word, struct instruction *instruction)
{
    bool vector = word >> 26 & 1;
    bool pair = (word & 0x3a000000) == 0x28000000;
    bool moves = false;
    int64_t offset;
    if (pair) {
        offset = signed_field(word, 15, 7) * (4 << (vector ? word >> 30 : word >> 31));
        moves = word >> 23 & 1;
    } else if ((word & 0x3b200400) == 0x38000400) {
        offset = signed_field(word, 12, 9);
        moves = true;
    } else if ((word & 0x3b000000) == 0x39000000) {
        offset = (int64_t)(word >> 10 & 0xfff) * 8;
    } else {
        return;
    }

    if (moves) {
        instruction->effect = EFFECT_GROW;
        instruction->amount = -offset;
        offset = 0;
    }
    if (vector || (word >> 22 & 1) || !(word >> 31))
        return;
    note_store(word & 31, offset, instruction);
    if (pair)
        note_store(word >> 10 & 31, offset + 8, instruction);
}

static void find_stack_effect(uint32_t word, struct instruction *instruction)
{
    unsigned to = word & 31;
    unsigned from = word >> 5 & 31;
    if ((word & 0xbf800000) == 0x91000000) { /* add, sub and mov with a constant */
        int64_t amount = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        instruction->amount = word >> 30 & 1 ? -amount : amount;
        if (to == SP && from == SP) {
            instruction->effect = EFFECT_GROW;
            instruction->amount = -instruction->amount;
        } else if (to == SP) {
            instruction->effect = from == FP ? EFFECT_FROM_FP : EFFECT_DYNAMIC;
        } else if (to == FP && from == SP) {
            instruction->effect = EFFECT_SET_FP;
        }
    } else if (to == SP && ((word & 0xbfe00000) == 0x8b200000 ||  /* add, sub with a register */
                            (word & 0xff800000) == 0x92000000 ||  /* and */
                            (word & 0xffe0f800) == 0x04205000)) { /* addvl */
        instruction->effect = EFFECT_DYNAMIC;
    } else if (from == SP) {
        find_transfer(word, instruction);
    }
}

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    *instruction = (struct instruction){4, .fp_at = UNKNOWN, UNKNOWN};
    if (size < 4 || address % 4)
        return false;
    if (!find_flow(word_at(code, 0), address, instruction))
        find_stack_effect(word_at(code, 0), instruction);
    return true;
}

uint64_t instruction_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
    if (size < 12)
        return 0;
    size_t first = word_at(code, 0) == 0xd503245f; /* bti c */
    uint32_t page = word_at(code, first);
    uint32_t load = word_at(code, first + 1);
    /* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = signed_field(page, 5, 19) * 4 + (page >> 29 & 3);
    return ((address + 4 * first) & ~UINT64_C(0xfff)) + pages * 4096 +
           (uint64_t)(load >> 10 & 0xfff) * 8;
}

bool instruction_ends_coroutine(const uint8_t code[INSTRUCTION_LIMIT_BYTES])
{
    /* Perhaps a nop or bti; mov x0, x19; cbnz x0, setcontext */
    size_t first = (word_at(code, 0) & 0xfffff01f) == 0xd503201f;
    return word_at(code, first) == 0xaa1303e0 &&
           (word_at(code, first + 1) & 0xfe00001f) == 0xb4000000;
}

bool instruction_goroutine_slots(const uint8_t code[INSTRUCTION_LIMIT_BYTES], int32_t *goroutine_at,
                                 int32_t *depth_at)
{
    (void)code;
    *goroutine_at = 0;
    *depth_at = 8;
    return true;
}

bool instruction_ends_signal(const uint8_t code[INSTRUCTION_LIMIT_BYTES])
{
    /* mov x8, SYS_rt_sigreturn; svc 0 */
    return word_at(code, 0) == 0xd2801168 && word_at(code, 1) == 0xd4000001;
}

#endif
