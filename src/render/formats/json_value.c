#include "render/formats/json_value.h"

#include "base/text.h"

#include <stdlib.h>

json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    if (text_is_utf8(text))
        return json_string_nocheck(text);
    char *escaped = text_to_utf8(text);
    json_t *value = json_string_nocheck(escaped);
    free(escaped);
    return value;
}

json_t *json_of_integer(int64_t value)
{
    return known(value) ? json_integer(value) : json_null();
}

json_t *json_of_breakdown(const struct breakdown *time)
{
    json_t *object = json_object();
    json_object_set_new_nocheck(object, "wall_ns", json_of_integer(time->wall_ns));
    for (int state = 0; state < STATE_COUNT; state++)
        json_object_set_new_nocheck(object, state_styles[state].key,
                                    json_of_integer(time->state_ns[state]));
    return object;
}
