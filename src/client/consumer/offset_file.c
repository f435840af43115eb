#include "client/consumer/offset_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>

#include "client/core/threads.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/base/worker.h"

enum { FILE_SIZE_MAX = 64 * MIB, SAVE_DELAY_MS = 10, SAVE_RETRY_MS = 5000 };

struct offset_file {
    char *path;
    struct file claim;
    struct chore *saver;
    pthread_mutex_t saving; /* Taken before `lock`, which is never held during I/O. */
    pthread_mutex_t lock;
    struct table offsets; /* Of int64_t, by the queue as JSON. */
    bool changed;
};

static struct buf key_of(const struct message_queue *queue) {
    struct buf key = {0};
    message_queue_write(&(struct json_writer){.out = &key}, NULL, queue);
    return key;
}

static bool set(struct offset_file *f, const struct message_queue *queue, int64_t offset) {
    struct buf key = key_of(queue);
    int64_t *stored = table_get(&f->offsets, buf_slice(&key));
    bool differs = stored == NULL || *stored != offset;
    if (stored == NULL) stored = mem_alloc(sizeof *stored);
    *stored = offset;
    table_put(&f->offsets, buf_slice(&key), stored);
    buf_free(&key);
    return differs;
}

static int read_rows(struct offset_file *f, const struct json *rows, crk_error *err) {
    if (rows == NULL || rows->type != JSON_ARRAY)
        return crk_fail(err, CRK_ECORRUPT, "there is no list of offsets");
    JSON_FOR_EACH (row, rows) {
        struct message_queue queue;
        if (message_queue_read(json_get(row, "queue"), &queue, err) != CRK_OK) return err->code;
        int64_t offset = json_int(json_get(row, "offset"), -1);
        if (offset < 0) return crk_fail(err, CRK_ECORRUPT, "a queue has no offset");
        set(f, &queue, offset);
    }
    return CRK_OK;
}

static int load(struct offset_file *f, crk_error *err) {
    struct buf text = {0};
    struct json *root = NULL;
    int status = file_load(f->path, FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK) {
        status = json_parse(buf_slice(&text), &root, err);
        if (status == CRK_OK) status = read_rows(f, json_get(root, "offsets"), err);
        if (status != CRK_OK) error_wrap(err, "%s is damaged", f->path);
    } else if (status == CRK_ENOTFOUND) {
        status = CRK_OK;
    }
    json_free(root);
    buf_free(&text);
    return status;
}

/* Unlike an fcntl lock, this also keeps out a second consumer in the same process. */
static int claim(struct offset_file *f, crk_error *err) {
    char *path = mem_printf("%s.lock", f->path);
    int status = file_open(&f->claim, path, FILE_CREATE, err);
    free(path);
    if (status != CRK_OK || flock(f->claim.fd, LOCK_EX | LOCK_NB) == 0) return status;
    if (errno != EWOULDBLOCK)
        return crk_fail(err, CRK_EIO, "cannot lock %s: %s", f->path, strerror(errno));
    return crk_fail(err, CRK_EIO, "another consumer uses %s: give each its own instanceName",
                    f->path);
}

static uint64_t save_in_background(void *f) {
    crk_error err;
    if (offset_file_save(f, &err) == CRK_OK) return CHORE_IDLE;
    log_error("cannot save offsets: %s", err.message);
    return SAVE_RETRY_MS;
}

static char *path_in(const char *folder, const char *instance) {
    struct buf path = {0};
    buf_printf(&path, "%s/", folder);
    for (const char *at = instance[0] != '\0' ? instance : "DEFAULT"; *at != '\0'; at++)
        buf_printf(&path, *at == '/' || *at == '%' ? "%%%02X" : "%c", *at);
    char *text = mem_printf("%s.json", buf_text(&path));
    buf_free(&path);
    return text;
}

int offset_file_open(const char *directory, const char *group, const char *instance,
                     struct offset_file **out, crk_error *err) {
    struct offset_file *f = mem_alloc(sizeof *f);
    pthread_mutex_init(&f->saving, NULL);
    pthread_mutex_init(&f->lock, NULL);
    char *folder = mem_printf("%s/%s", directory, group);
    f->path = path_in(folder, instance);
    int status = file_make_directories(folder, err);
    free(folder);
    if (status == CRK_OK) status = claim(f, err);
    if (status == CRK_OK) status = load(f, err);
    if (status != CRK_OK) {
        offset_file_close(f);
        return err->code = CRK_EIO;
    }
    sigset_t signals = signals_block();
    f->saver = chore_start("crk-offsets", save_in_background, f);
    signals_restore(&signals);
    *out = f;
    return CRK_OK;
}

void offset_file_close(struct offset_file *f) {
    if (f == NULL) return;
    chore_free(f->saver);
    file_close(&f->claim);
    table_free(&f->offsets, free);
    pthread_mutex_destroy(&f->lock);
    pthread_mutex_destroy(&f->saving);
    free(f->path);
    free(f);
}

int64_t offset_file_get(struct offset_file *f, const struct message_queue *queue) {
    struct buf key = key_of(queue);
    pthread_mutex_lock(&f->lock);
    const int64_t *stored = table_get(&f->offsets, buf_slice(&key));
    int64_t offset = stored != NULL ? *stored : -1;
    pthread_mutex_unlock(&f->lock);
    buf_free(&key);
    return offset;
}

void offset_file_put(struct offset_file *f, const struct message_queue *queue, int64_t offset) {
    pthread_mutex_lock(&f->lock);
    bool differs = set(f, queue, offset);
    f->changed |= differs;
    pthread_mutex_unlock(&f->lock);
    if (differs) chore_request(f->saver, SAVE_DELAY_MS);
}

static void write_rows(const struct offset_file *f, struct buf *out) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "offsets");
    TABLE_FOR_EACH (entry, &f->offsets) {
        json_begin_object(&w, NULL);
        json_add_raw(&w, "queue", entry->key);
        json_add_int(&w, "offset", *(const int64_t *)entry->value);
        json_end_object(&w);
    }
    json_end_array(&w);
    json_end_object(&w);
}

int offset_file_save(struct offset_file *f, crk_error *err) {
    struct buf text = {0};
    pthread_mutex_lock(&f->saving);
    pthread_mutex_lock(&f->lock);
    if (f->changed) write_rows(f, &text);
    f->changed = false;
    pthread_mutex_unlock(&f->lock);
    int status = text.size > 0 ? file_replace(f->path, buf_slice(&text), NULL, err) : CRK_OK;
    if (status != CRK_OK) {
        status = err->code = CRK_EIO;
        pthread_mutex_lock(&f->lock);
        f->changed = true;
        pthread_mutex_unlock(&f->lock);
    }
    pthread_mutex_unlock(&f->saving);
    buf_free(&text);
    return status;
}
