/* The calls of NVTX that nvtx_model.c makes, for machines without NVIDIA's header. */
#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    NVTX_VERSION = 3,
    NVTX_MESSAGE_TYPE_ASCII = 1,
    NVTX_MESSAGE_TYPE_REGISTERED = 3,
    SLOTS = 16,
};

typedef void *nvtxDomainHandle_t;
typedef uint64_t nvtxRangeId_t;
typedef struct {
    uint16_t version;
    uint16_t size;
    char others[28];
    int32_t messageType;
    union {
        const char *ascii;
        void *registered;
    } message;
} nvtxEventAttributes_t;

typedef intptr_t any_call(intptr_t, intptr_t);
static any_call *calls[6][SLOTS];
static any_call **slots[6][SLOTS];

static int get_module(int module, any_call ****table, unsigned *count)
{
    for (int i = 0; i < SLOTS; i++)
        slots[module][i] = &calls[module][i];
    *table = slots[module];
    *count = SLOTS;
    return 1;
}

static const void *get_table(uint32_t number)
{
    static const struct {
        size_t size;
        __typeof__(get_module) *get;
    } table = {sizeof(table), get_module};
    return number == 1 ? &table : NULL;
}

static intptr_t call(int module, int slot, intptr_t first, intptr_t second)
{
    static int has_tool = -1;
    if (has_tool < 0) {
        const char *path = getenv("NVTX_INJECTION64_PATH");
        void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
        int (*initialize)(void *) = tool ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
        has_tool = initialize && initialize(get_table);
    }
    return has_tool && calls[module][slot] ? calls[module][slot](first, second) : 0;
}

#define CALL(module, slot, first, second) call(module, slot, (intptr_t)(first), (intptr_t)(second))
#define nvtxMarkA(text) CALL(1, 2, text, 0)
#define nvtxRangeStartA(text) CALL(1, 5, text, 0)
#define nvtxRangeEnd(id) CALL(1, 7, id, 0)
#define nvtxRangePushEx(event) CALL(1, 8, event, 0)
#define nvtxRangePushA(text) (int)CALL(1, 9, text, 0)
#define nvtxRangePushW(text) CALL(1, 10, text, 0)
#define nvtxRangePop() CALL(1, 11, 0, 0)
#define nvtxDomainRangeStartEx(domain, event) CALL(5, 2, domain, event)
#define nvtxDomainRangeEnd(domain, id) CALL(5, 3, domain, id)
#define nvtxDomainRangePushEx(domain, event) CALL(5, 4, domain, event)
#define nvtxDomainRangePop(domain) CALL(5, 5, domain, 0)
#define nvtxDomainRegisterStringA(domain, text) (void *)CALL(5, 10, domain, text)
#define nvtxDomainCreateA(text) (void *)CALL(5, 12, text, 0)
