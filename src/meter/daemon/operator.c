/* Who may control the meter. */
#include "meter/daemon/daemon.h"

#include "base/clock.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define GROUP "sojourn"
#define LOOKUP_GAP_NS (10 * NS_PER_S)

/* Or UNKNOWN. Remembered for a while, as a look-up may go over the network. */
static int64_t operators_group(void)
{
    static int64_t id;
    static int64_t looked_up_ns;
    if (!looked_up_ns || clock_now_ns() - looked_up_ns > LOOKUP_GAP_NS) {
        const struct group *group = getgrnam(GROUP);
        id = group ? group->gr_gid : UNKNOWN;
        looked_up_ns = clock_now_ns();
    }
    return id;
}

static bool has_group(int socket, int64_t wanted)
{
    socklen_t size = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;
    gid_t *groups = malloc(size);
    bool found = false;
    if (groups && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0) {
        for (size_t i = 0; i < size / sizeof(*groups); i++)
            found |= groups[i] == wanted;
    }
    free(groups);
    return found;
}

const char *operator_refusal(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        (peer.uid == 0 || peer.uid == geteuid() || peer.gid == operators_group() ||
         has_group(socket, operators_group())))
        return NULL;
    return "control requires root, the daemon's own user, or membership of the group " GROUP;
}
