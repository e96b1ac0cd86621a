#include <sojourn.h>

void plugin_work(void);

void plugin_work(void)
{
    SJ_SCOPE("in plugin");
}
