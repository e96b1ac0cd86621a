#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#include "nvtx_client.h"
#endif

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void *end_range(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

int main(void)
{
    nvtxRangePop();
    nvtxMarkA("begin");
    nvtxRangePushA("step");
    printf("depth %d\n", nvtxRangePushA("text"));
    nvtxRangePop();
    nvtxRangePushW(L"wide \u00e9\u20ac\U0001d11e");
    nvtxRangePop();
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = sizeof(event)};
    nvtxRangePushEx(&event);
    nvtxRangePop();

    /* Each domain has a stack of its own. */
    nvtxDomainHandle_t domain = nvtxDomainCreateA("lib");
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePop();
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = "started";
    nvtxRangeId_t id = nvtxDomainRangeStartEx(domain, &event);
    nvtxDomainRangeEnd(domain, id);
    nvtxDomainRangePop(domain);

    pthread_t thread;
    id = nvtxRangeStartA("handed over");
    pthread_create(&thread, NULL, end_range, &id);
    pthread_join(thread, NULL);

    static char name[3000];
    nvtxRangePushA(memset(name, 'n', sizeof(name) - 1));
    nvtxRangePop();
    return 0;
}
