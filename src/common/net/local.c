#include "common/net/local.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int local_check_path(struct slice path, crk_error *err) {
    size_t size_max = sizeof((struct sockaddr_un){0}).sun_path - 1;
    if (path.size <= size_max) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "a socket's path has at most %zu bytes, and this has %zu",
                    size_max, path.size);
}

static int open_socket(const char *path, struct sockaddr_un *address, int *fd, crk_error *err) {
    if (local_check_path(slice_text(path), err) != CRK_OK) return err->code;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, path, strlen(path) + 1);
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return *fd >= 0 ? CRK_OK : crk_fail(err, CRK_ENET, "%s", strerror(errno));
}

static int give_up(int *fd, crk_error *err) {
    error_set(err, CRK_ENET, "%s", strerror(errno));
    close(*fd);
    *fd = -1;
    return CRK_ENET;
}

int local_connect(const char *path, int *fd, crk_error *err) {
    struct sockaddr_un address;
    int status = open_socket(path, &address, fd, err);
    if (status != CRK_OK) return status;
    if (connect(*fd, (struct sockaddr *)&address, sizeof address) != 0) return give_up(fd, err);
    return CRK_OK;
}

static int clear_path(const char *path, crk_error *err) {
    struct stat file;
    if (lstat(path, &file) != 0) return CRK_OK;
    if (!S_ISSOCK(file.st_mode)) return crk_fail(err, CRK_ENET, "it exists, and is no socket");
    struct sockaddr_un address;
    int fd = -1, status = open_socket(path, &address, &fd, err);
    if (status != CRK_OK) return status;
    int cause = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? 0 : errno;
    close(fd);
    if (cause == 0 || cause == EAGAIN)
        return crk_fail(err, CRK_ENET, "another process listens there");
    if (cause == ECONNREFUSED) cause = unlink(path) == 0 ? 0 : errno;
    return cause == 0 ? CRK_OK : crk_fail(err, CRK_ENET, "%s", strerror(cause));
}

int local_listen(const char *path, mode_t mode, int *fd, crk_error *err) {
    struct sockaddr_un address;
    int status = clear_path(path, err);
    if (status == CRK_OK) status = open_socket(path, &address, fd, err);
    if (status != CRK_OK) return status;
    if (bind(*fd, (struct sockaddr *)&address, sizeof address) != 0 || chmod(path, mode) != 0 ||
        listen(*fd, SOMAXCONN) != 0)
        return give_up(fd, err);
    return CRK_OK;
}
