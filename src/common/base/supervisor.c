#include "common/base/supervisor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/log.h"

enum { SEND_TIMEOUT_S = 5 };

/* Returns 0 or an errno. */
static int send_to(const char *name, const char *state) {
    struct sockaddr_un to = {.sun_family = AF_UNIX};
    size_t size = strlen(name);
    if (size >= sizeof to.sun_path) return ENAMETOOLONG;
    memcpy(to.sun_path, name, size);
    if (name[0] == '@') to.sun_path[0] = '\0'; /* The abstract namespace. */
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) return errno;
    struct timeval timeout = {.tv_sec = SEND_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    socklen_t to_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
    ssize_t sent = sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&to, to_size);
    int cause = sent < 0 ? errno : 0;
    close(fd);
    return cause;
}

void supervisor_notify(const char *state) {
    const char *name = getenv("NOTIFY_SOCKET");
    if (name == NULL || name[0] == '\0') return;
    int cause = send_to(name, state);
    if (cause != 0) log_warn("cannot send %s to NOTIFY_SOCKET: %s", state, strerror(cause));
}
