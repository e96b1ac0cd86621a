#include "model/records/notice.h"

#include "model/schema.h"

const struct schema drop_schema = {
    .fields =
        (const struct field[]){
            FIELD(drop, what, TEXT, FIELD_REQUIRED),
            FIELD(drop, count, INTEGER),
            FIELD(drop, remedy, TEXT),
            {0},
        },
};

const struct schema warning_schema = {
    .fields =
        (const struct field[]){
            FIELD(warning, text, TEXT, FIELD_REQUIRED),
            {0},
        },
    .shape = SHAPE_VALUES,
};
