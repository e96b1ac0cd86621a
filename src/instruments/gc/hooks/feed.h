/* Follows the segments of processes that collect, and tells of each collection as it ends. */
#pragma once

#include "base/array.h"
#include "model/records/collection.h"
#include "session/folder.h"

/* Set `listener` and zero the rest. */
struct collection_feed {
    struct collection_listener listener;
    ARRAY(struct followed_segment) segments;
    struct pool pool;
};

/* With `last`, collections that were counted but never finished are told of too. */
void collection_feed_poll(struct collection_feed *feed, const struct folder *folder,
                          int64_t epoch_ns, bool last);
void collection_feed_free(struct collection_feed *feed);
