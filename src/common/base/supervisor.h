/* supervisor.h: tells systemd how the daemon is doing, by the datagram protocol of sd_notify(3).
 * Thread: any. */
#ifndef CROCKET_COMMON_BASE_SUPERVISOR_H
#define CROCKET_COMMON_BASE_SUPERVISOR_H

/* `state` is "READY=1", for example. Does nothing without $NOTIFY_SOCKET, and logs a failure. */
void supervisor_notify(const char *state);

#endif
