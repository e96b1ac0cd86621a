// Node runs this first in each thread. Loading the binding installs the hook in node.c.
"use strict";

try {
    Reflect.get(process, "_linkedBinding")("sojourn_gc");
} catch {
    // This process inherited the option but not the library, so it runs untraced.
}
delete require.cache[module.filename];
