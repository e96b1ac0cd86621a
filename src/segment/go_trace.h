/* How `sojourn` tells the processes of a session that it has turned Go's trace on. */
#pragma once

/* Added at the end of GODEBUG. */
#define GO_TRACE_SETTING "gctrace=1"

/* The inode of the pipe from which trace lines are removed. */
#define GO_PIPE_VARIABLE "SOJOURN_GO_PIPE"
