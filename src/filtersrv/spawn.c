#include "filtersrv/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* These return 0 or an errno. */
static int create_page(int *fd, struct channel_page **page) {
    *fd = memfd_create("verdicts", MFD_CLOEXEC);
    if (*fd < 0) return errno;
    *page = MAP_FAILED;
    if (ftruncate(*fd, sizeof **page) == 0)
        *page = mmap(NULL, sizeof **page, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (*page != MAP_FAILED) return 0;
    int cause = errno;
    close(*fd);
    return cause;
}

static int execute(const char *name, int socket_fd, int page_fd, pid_t *pid) {
    CRK_ASSERT(page_fd > CHANNEL_SOCKET_FD); /* The loop and the listener have the low numbers. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket_fd, CHANNEL_SOCKET_FD);
    posix_spawn_file_actions_adddup2(&actions, page_fd, CHANNEL_PAGE_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHANNEL_PAGE_FD + 1);
    char program[] = CHANNEL_PROGRAM;
    char *argv[] = {program, mem_strdup(name), NULL};
    /* The worker keeps our signal mask, so a Ctrl-C leaves it for us to end. */
    int cause = posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv, environ);
    free(argv[1]);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static int connect_and_execute(const char *name, int page_fd, struct spawned *child) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return errno;
    int cause = fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0
                    ? execute(name, ends[1], page_fd, &child->pid)
                    : errno;
    close(ends[1]);
    if (cause != 0) close(ends[0]);
    child->fd = ends[0];
    return cause;
}

int spawn_worker(const char *name, const struct budget *budget, struct spawned *child,
                 crk_error *err) {
    int page_fd;
    *child = (struct spawned){0};
    int cause = create_page(&page_fd, &child->page);
    if (cause != 0) return crk_fail(err, CRK_EIO, "%s", strerror(cause));
    memcpy(&child->page->budget, budget, sizeof *budget);
    cause = connect_and_execute(name, page_fd, child);
    close(page_fd);
    if (cause == 0) return CRK_OK;
    munmap(child->page, sizeof *child->page);
    return crk_fail(err, CRK_EIO, "%s", strerror(cause));
}
