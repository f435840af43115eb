#include "broker/failover/state_file.h"

#include <pthread.h>
#include <stdlib.h>

#include "broker/replication/wire.h"
#include "common/base/checksum.h"
#include "common/base/file.h"

#define MAGIC "CRKGROUP"

enum { VERSION = 1, CHECKSUM_SIZE = 4, FILE_SIZE_MAX = STATE_FILE_RECORD_MAX + MIB };

struct state_file {
    char *path, *group;
    char ids[PEERS_IDS_SIZE], self[PEER_ID_SIZE];
    int count;
    pthread_mutex_t lock; /* Held across a save. */
    struct saved_state saved;
};

static char *path_in(const char *store_root) {
    return mem_printf("%s/crocket/failover", store_root);
}

bool state_file_exists(const char *store_root) {
    char *path = path_in(store_root);
    bool exists = file_exists(path);
    free(path);
    return exists;
}

/* Every version begins with the magic and ends with the checksum. `*body` is what lies between. */
static bool is_intact(struct slice content, struct slice *body) {
    if (content.size < SLICE(MAGIC).size + CHECKSUM_SIZE) return false;
    struct slice summed = slice_of(content.data, content.size - CHECKSUM_SIZE);
    *body = slice_skip(summed, SLICE(MAGIC).size);
    return slice_starts_with(summed, SLICE(MAGIC)) &&
           checksum_crc32(summed) == load_be32(summed.data + summed.size);
}

static int check_same(const char *what, struct slice was, const char *is, crk_error *err) {
    if (slice_is(was, is)) return CRK_OK;
    return crk_fail(
        err, CRK_EINVAL,
        "this store joined its group with %s \"%.*s\", not \"%s\"; restore the setting, "
        "or start with an empty store",
        what, SLICE_ARG(was), is);
}

static int decode(struct state_file *f, struct slice content, crk_error *err) {
    struct cursor c = {0};
    f->saved.damaged = true;
    if (!is_intact(content, &c.rest)) return CRK_OK;
    uint16_t version = cursor_be16(&c);
    if (version > VERSION)
        return crk_fail(err, CRK_ENOTSUP, "its format, %d, is from a later version of Crocket",
                        version);
    struct slice group = wire_take_text(&c), ids = wire_take_text(&c), self = wire_take_text(&c);
    struct ballot ballot = {.term = cursor_be64(&c)};
    ballot.vote = cursor_u8(&c) - 1;
    bool damaged = cursor_u8(&c) != 0;
    struct slice record = cursor_take(&c, cursor_be32(&c));
    if (c.failed) return CRK_OK;
    if (check_same("dLegerGroup", group, f->group, err) != CRK_OK ||
        check_same("the dLegerPeers ids", ids, f->ids, err) != CRK_OK ||
        check_same("dLegerSelfId", self, f->self, err) != CRK_OK)
        return err->code;
    if (ballot.term > ELECTION_TERM_MAX || ballot.vote >= f->count) return CRK_OK;
    f->saved = (struct saved_state){.ballot = ballot, .damaged = damaged};
    buf_add(&f->saved.record, record);
    return CRK_OK;
}

/* A file that cannot be read may be readable tomorrow, so it does not count as damaged. */
static int load(struct state_file *f, crk_error *err) {
    struct buf content = {0};
    int status = file_load(f->path, FILE_SIZE_MAX, &content, err);
    if (status == CRK_OK && decode(f, buf_slice(&content), err) != CRK_OK)
        status = error_wrap(err, "%s", f->path);
    buf_free(&content);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int state_file_open(const char *store_root, const char *group, const struct peers *peers,
                    struct state_file **file, struct saved_state *saved, crk_error *err) {
    struct state_file *f = mem_alloc(sizeof *f);
    f->path = path_in(store_root);
    f->group = mem_strdup(group);
    f->count = peers->count;
    f->saved.ballot = BALLOT_BLANK;
    peers_format_ids(peers, f->ids);
    memcpy(f->self, peers->at[peers->self].id, sizeof f->self);
    pthread_mutex_init(&f->lock, NULL);
    if (load(f, err) != CRK_OK) {
        state_file_close(f);
        return err->code;
    }
    *saved = (struct saved_state){.ballot = f->saved.ballot, .damaged = f->saved.damaged};
    buf_add(&saved->record, buf_slice(&f->saved.record));
    *file = f;
    return CRK_OK;
}

void state_file_close(struct state_file *file) {
    if (file == NULL) return;
    pthread_mutex_destroy(&file->lock);
    buf_free(&file->saved.record);
    free(file->group);
    free(file->path);
    free(file);
}

static int write_state(const struct state_file *f, struct ballot ballot, bool damaged,
                       struct slice record, crk_error *err) {
    struct buf out = {0};
    buf_add(&out, SLICE(MAGIC));
    buf_add_be16(&out, VERSION);
    wire_add_text(&out, f->group);
    wire_add_text(&out, f->ids);
    wire_add_text(&out, f->self);
    buf_add_be64(&out, ballot.term);
    buf_add_u8(&out, (uint8_t)(ballot.vote + 1));
    buf_add_u8(&out, damaged);
    buf_add_be32(&out, (uint32_t)record.size);
    buf_add(&out, record);
    buf_add_be32(&out, checksum_crc32(buf_slice(&out)));
    int status = file_replace(f->path, buf_slice(&out), NULL, err);
    buf_free(&out);
    return status;
}

int state_file_save_ballot(struct state_file *file, struct ballot ballot, crk_error *err) {
    struct saved_state *saved = &file->saved;
    pthread_mutex_lock(&file->lock);
    int status = write_state(file, ballot, saved->damaged, buf_slice(&saved->record), err);
    if (status == CRK_OK) saved->ballot = ballot;
    pthread_mutex_unlock(&file->lock);
    return status;
}

int state_file_save_record(struct state_file *file, struct slice record, crk_error *err) {
    struct saved_state *saved = &file->saved;
    if (record.size > STATE_FILE_RECORD_MAX)
        return crk_fail(err, CRK_ELIMIT, "%s: the record has %zu bytes, and the limit is %d",
                        file->path, record.size, STATE_FILE_RECORD_MAX);
    pthread_mutex_lock(&file->lock);
    int status = write_state(file, saved->ballot, false, record, err);
    if (status == CRK_OK) {
        saved->damaged = false;
        saved->record.size = 0;
        buf_add(&saved->record, record);
    }
    pthread_mutex_unlock(&file->lock);
    return status;
}
