/* Apache's folder for bodies lies where every user can write, so nothing in it is trusted. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/message_json.h"
#include "common/base/file.h"
#include "show.h"

enum { NAME_SIZE_MAX = 128 };

static bool make_own_folder(const char *path) {
    struct stat facts;
    if (mkdir(path, 0700) != 0 && errno != EEXIST) return false;
    return lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
           (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static int choose_folder(struct buf *path, crk_error *err) {
    const char *root = getenv("TMPDIR");
    if (root == NULL || root[0] == '\0') root = "/tmp";
    buf_printf(path, "%s/rocketmq", root);
    if (make_own_folder(buf_text(path))) {
        buf_add_text(path, "/msgbodys");
        if (make_own_folder(buf_text(path))) return CRK_OK;
    }
    path->size = 0;
    buf_printf(path, "%s/msgbodys-XXXXXX", root);
    buf_text(path);
    if (mkdtemp((char *)path->data) != NULL) return CRK_OK;
    return crk_fail(err, CRK_EIO, "cannot make a folder in %s: %s", root, strerror(errno));
}

/* A producer chose the unique key. */
static struct slice safe_name(const struct record *record, char room[MESSAGE_ID_SIZE_MAX]) {
    struct slice id = message_user_id(record, room);
    bool plain = id.size <= NAME_SIZE_MAX;
    for (size_t i = 0; plain && i < id.size; i++) plain = isalnum(id.data[i]) != 0;
    return plain ? id : message_offset_id(record, room);
}

static int write_private(const char *path, struct slice body, crk_error *err) {
    int status = file_remove(path, err);
    if (status != CRK_OK) return status;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) return crk_fail(err, CRK_EIO, "cannot create %s: %s", path, strerror(errno));
    while (body.size > 0 && status == CRK_OK) {
        ssize_t written = write(fd, body.data, body.size);
        if (written >= 0)
            body = slice_skip(body, (size_t)written);
        else
            status = crk_fail(err, CRK_EIO, "cannot write %s: %s", path, strerror(errno));
    }
    close(fd);
    return status;
}

int body_file_write(const struct record *record, struct slice body, size_t index, char **path,
                    crk_error *err) {
    char room[MESSAGE_ID_SIZE_MAX];
    struct slice name = safe_name(record, room);
    struct buf text = {0};
    int status = choose_folder(&text, err);
    buf_printf(&text, "/%.*s", SLICE_ARG(name));
    if (index > 0) buf_printf(&text, "_%zu", index);
    if (status == CRK_OK) status = write_private(buf_text(&text), body, err);
    *path = status == CRK_OK ? mem_strdup(buf_text(&text)) : NULL;
    buf_free(&text);
    return status;
}
