#include "model/records/notice.h"

#include "model/schema.h"

const struct field drop_fields[] = {
    FIELD(drop, what, TEXT, FIELD_REQUIRED),
    FIELD(drop, count, INTEGER),
    FIELD(drop, remedy, TEXT),
    {""},
};

const struct field warning_fields[] = {
    FIELD(warning, text, TEXT, FIELD_REQUIRED),
    {""},
};
