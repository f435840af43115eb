#include "common/base/pid_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/settings.h"

static char *run_directory(void) {
    const char *chosen = getenv("CROCKET_RUN_DIR");
    if (chosen != NULL && chosen[0] != '\0') return mem_strdup(chosen);
    return mem_printf("%s/.crocket/run", settings_home_directory());
}

/* The file gets its name only once it is locked, or it could be taken for a stale one. The
 * descriptor stays open for good: its lock is how mqshutdown waits for the exit. */
static int publish(const char *path, crk_error *err) {
    char *draft = mem_printf("%s.new", path);
    int status = CRK_OK;
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || dprintf(fd, "%d\n", getpid()) < 0 ||
        rename(draft, path) != 0) {
        status = crk_fail(err, CRK_EIO, "cannot write %s: %s", path, strerror(errno));
        if (fd >= 0) close(fd);
        unlink(draft);
    }
    free(draft);
    return status;
}

char *pid_file_create(const char *name, crk_error *err) {
    char *directory = run_directory();
    char *path = mem_printf("%s/%s.%d.pid", directory, name, getpid());
    if (file_make_directories(directory, err) != CRK_OK || publish(path, err) != CRK_OK) {
        free(path);
        path = NULL;
    }
    free(directory);
    return path;
}

void pid_file_remove(char *path) {
    if (path != NULL) unlink(path);
    free(path);
}
