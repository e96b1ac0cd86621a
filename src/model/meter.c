#include "model/meter.h"

#include "model/schema.h"

const struct schema meter_cpu_schema = {
    .fields =
        (const struct field[]){
            FIELD(meter_cpu, cpu, INTEGER),
            FIELD(meter_cpu, enabled, BOOLEAN),
            FIELD(meter_cpu, yielded, BOOLEAN),
            FIELD(meter_cpu, ticks, INTEGER),
            {0},
        },
};

const struct schema meter_entry_schema = {
    .fields =
        (const struct field[]){
            FIELD(meter_entry, meter, REFERENCE, FIELD_OWNER, LIST_meter),
            FIELD(meter_entry, name, TEXT, FIELD_REQUIRED),
            FIELD(meter_entry, mode, TEXT),
            FIELD(meter_entry, value, INTEGER),
            FIELD(meter_entry, elapsed_ns, INTEGER),
            {0},
        },
    .json_key = "entries",
};
