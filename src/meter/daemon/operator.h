/* Who may control the meter. */
#pragma once

/* NULL if the peer of a socket is root, our own user or in the group; else what control requires.
 */
const char *operator_refusal(int socket);
