#include "meter/bpf/instruction.h"

#include <string.h>

#if defined(__aarch64__)
const char *const instruction_problem = NULL;

static const struct {
    uint32_t mask;
    uint32_t pattern;
    enum flow flow;
    int offset_shift; /* Where it has a signed offset from itself, in words. */
    int offset_bits;
} encodings[] = {
    {0xfffff000, 0xd65f0000, FLOW_RETURN},        /* ret, retaa, retab */
    {0xfefff000, 0xd61f0000, FLOW_COMPUTED_JUMP}, /* br, braa and the like */
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},   /* b */
    {0xff000000, 0x54000000, FLOW_JUMP, 5, 19},   /* b.cond */
    {0x7e000000, 0x34000000, FLOW_JUMP, 5, 19},   /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_JUMP, 5, 14},   /* tbz, tbnz */
    {0x3b000000, 0x18000000, FLOW_ONWARD, 5, 19}, /* ldr of a literal */
    {0x9f000000, 0x10000000, FLOW_ONWARD, 5, 19}, /* adr */
};

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    uint32_t word;
    if (size < sizeof(word))
        return false;
    memcpy(&word, code, sizeof(word));
    *instruction = (struct instruction){sizeof(word)};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        if ((word & encodings[i].mask) != encodings[i].pattern)
            continue;
        int unused_bits = 32 - encodings[i].offset_bits;
        instruction->flow = encodings[i].flow;
        if (encodings[i].offset_bits) {
            int32_t words = (int32_t)(word >> encodings[i].offset_shift << unused_bits);
            instruction->target = address + (words >> unused_bits) * sizeof(word);
        }
    }
    return true;
}
#elif defined(HAVE_ZYDIS)
#include <Zydis/Zydis.h>

const char *const instruction_problem = NULL;

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &decoded, operands)))
        return false;

    ZydisInstructionCategory category = decoded.meta.category;
    *instruction = (struct instruction){decoded.length};
    if (category == ZYDIS_CATEGORY_CALL)
        return true;

    for (int i = 0; i < decoded.operand_count_visible; i++) {
        ZyanU64 target;
        if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, &operands[i], address, &target)))
            instruction->target = target;
    }

    if (category == ZYDIS_CATEGORY_RET)
        instruction->flow = FLOW_RETURN;
    else if (decoded.raw.imm[0].is_relative)
        instruction->flow = FLOW_JUMP;
    else if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP)
        instruction->flow = FLOW_COMPUTED_JUMP;
    return true;
}
#else
const char *const instruction_problem = "this Sojourn was built without Zydis";

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    (void)code, (void)size, (void)address, (void)instruction;
    return false;
}
#endif
