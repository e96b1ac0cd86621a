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
