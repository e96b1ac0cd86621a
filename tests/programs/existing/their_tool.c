/* A user's tool for Kokkos and for NVTX, which prints what it is told. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct space {
    char name[64];
};

void kokkosp_init_library(void)
{
    /* Tools that chain read the list themselves. */
    const char *list = getenv("KOKKOS_TOOLS_LIBS");
    printf("init %s\n", list ? list : "");
}

void kokkosp_finalize_library(void)
{
    puts("finalize");
}

void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *id)
{
    static uint64_t last = 500;
    *id = ++last;
    printf("begin %s %u\n", name, device);
}

void kokkosp_end_parallel_for(uint64_t id)
{
    printf("end %lu\n", id);
}

void kokkosp_push_profile_region(const char *name)
{
    printf("push %s\n", name);
}

void kokkosp_create_profile_section(const char *name, uint32_t *id)
{
    *id = 9000;
    printf("section %s\n", name);
}

void kokkosp_start_profile_section(uint32_t id)
{
    printf("start %u\n", id);
}

void kokkosp_allocate_data(struct space space, const char *label, void *address, uint64_t size)
{
    printf("allocate %s %s %d %lu\n", space.name, label, address != NULL, size);
}

static void mark(const char *text)
{
    printf("mark %s\n", text);
}

static uint64_t start(const char *text)
{
    static uint64_t last = 700;
    printf("start %s\n", text);
    return ++last;
}

static void end(uint64_t id)
{
    printf("end %lu\n", id);
}

static int push(const char *text)
{
    printf("push %s\n", text);
    return 40;
}

static int domain_pop(const char *domain)
{
    printf("pop %s\n", domain);
    return 0;
}

static const char *create_domain(void)
{
    return "their domain";
}

static const char *register_string(void)
{
    return "their string";
}

struct callbacks {
    size_t size;
    int (*get_module)(int module, void ****slots, unsigned *count);
};

int InitializeInjectionNvtx2(const struct callbacks *(*get)(uint32_t))
{
    void ***slots;
    unsigned count;
    printf("path %s\n", getenv("NVTX_INJECTION64_PATH"));
    get(1)->get_module(1, &slots, &count);
    *slots[2] = mark;
    *slots[5] = start;
    *slots[7] = end;
    *slots[9] = push;

    get(1)->get_module(5, &slots, &count);
    *slots[5] = domain_pop;
    *slots[10] = register_string;
    *slots[12] = create_domain;
    return !getenv("TOOL_DECLINES");
}
