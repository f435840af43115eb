#include "access/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "access/access.h"
#include "common/base/log.h"

void access_wipe(struct buf *secrets) {
    if (secrets->data != NULL) explicit_bzero(secrets->data, secrets->capacity);
    buf_free(secrets);
}

int private_file_load(const char *path, struct buf *into, crk_error *err) {
    struct stat facts;
    if (stat(path, &facts) == 0) {
        if (!S_ISREG(facts.st_mode)) return crk_fail(err, CRK_EINVAL, "%s is not a file", path);
        if ((facts.st_mode & S_IROTH) != 0)
            log_warn("%s holds secrets and every user of this machine can read it: chmod 600 it",
                     path);
    }
    return file_load(path, ACCESS_FILE_SIZE_MAX, into, err);
}

/* The file is private from its first moment: a descriptor opened before a chmod would last. */
static int write_draft(char *path, struct slice content, crk_error *err) {
    int status = file_remove(path, err);
    if (status != CRK_OK) return status;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) return crk_fail(err, CRK_EIO, "cannot create %s: %s", path, strerror(errno));
    struct file f = {fd, mem_strdup(path)};
    status = file_write(&f, content, 0, err);
    if (status == CRK_OK) status = file_sync(&f, err);
    file_close(&f);
    return status;
}

int private_file_replace(const char *path, struct slice content, crk_error *err) {
    if (content.size > ACCESS_FILE_SIZE_MAX)
        return crk_fail(err, CRK_ELIMIT, "%s is limited to %d bytes", path, ACCESS_FILE_SIZE_MAX);
    char *target = realpath(path, NULL); /* A link stays a link. */
    if (target != NULL) path = target;
    char *draft = mem_printf("%s.tmp", path);
    int status = write_draft(draft, content, err);
    if (status == CRK_OK) status = file_rename(draft, path, err);
    if (status == CRK_OK)
        status = file_sync_directory(dirname(draft), err);
    else
        file_remove(draft, &(crk_error){0});
    free(draft);
    free(target);
    return status;
}
