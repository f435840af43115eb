/* Preloaded into a broker. While its commitlog directory has a sibling named "hang-write" or
 * "hang-sync", that call does not return for the log's files. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POLL_US = 10 * 1000 };

static void hang(int fd, const char *call) {
    char link[PATH_MAX], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0) return;
    char *log = strstr(path, "/commitlog/0");
    if (log == NULL) return;
    snprintf(log, sizeof path - (size_t)(log - path), "/hang-%s", call);
    while (access(path, F_OK) == 0) usleep(POLL_US);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    hang(fd, "write");
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    return pwrite(fd, bytes, size, offset);
}

int fdatasync(int fd) {
    hang(fd, "sync");
    return (int)syscall(SYS_fdatasync, fd);
}
