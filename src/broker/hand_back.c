#include "broker/hand_back.h"

#include <stdlib.h>

#include "broker/broker.h"
#include "broker/config.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "store/store.h"

static char *slave_mark_path(const char *root) {
    return mem_printf("%s/crocket/slave", root);
}

static bool is_marked_as_slave(const char *root) {
    char *path = slave_mark_path(root);
    bool marked = file_exists(path);
    free(path);
    return marked;
}

void hand_back_note_role(const char *root, bool is_slave) {
    if (is_marked_as_slave(root) == is_slave) return;
    char *path = slave_mark_path(root);
    crk_error err;
    int status = is_slave ? file_replace(path, SLICE(""), NULL, &err) : file_remove(path, &err);
    if (status != CRK_OK) log_warn("cannot record the broker's role: %s", err.message);
    free(path);
}

/* Opening would make a new store out of a mistyped path, or out of half of a real one. */
static int check_is_store(const struct broker_config *config, crk_error *err) {
    const char *root = config->store_root;
    const char *sign = config->store_log_paths[0] == '\0' ? "commitlog" : "lock";
    char *path = mem_printf("%s/%s", root, sign);
    bool found = file_exists(path);
    free(path);
    if (found) return CRK_OK;
    return crk_fail(err, CRK_ENOTFOUND,
                    "%s has no %s: give the broker's storePathRootDir, and its config file if that "
                    "sets storePathCommitLog",
                    root, sign);
}

static int configure(struct broker_config *config, const char *root, const char *config_path,
                     crk_error *err) {
    if (config_path != NULL && settings_load(&broker_schema, config, config_path, err) != CRK_OK)
        return err->code;
    free(config->store_root);
    config->store_root = mem_strdup(root);
    struct store_options found = {.log_paths = config->store_log_paths};
    if (check_is_store(config, err) != CRK_OK || store_probe_options(root, &found, err) != CRK_OK)
        return err->code;
    if (config_path == NULL) {
        config->segment_size = found.segment_size;
        config->queue_file_size = found.queue_file_size;
        config->index_slots = config->index_entries = 0; /* As when the store last ran. */
        if (is_marked_as_slave(root)) config->broker_role = BROKER_SLAVE;
        return CRK_OK;
    }
    return settings_check(&broker_schema, config, err);
}

int hand_back_store(const char *root, const char *config_path, crk_error *err) {
    struct broker_config *config = settings_create(&broker_schema);
    int status = configure(config, root, config_path, err);
    if (status == CRK_OK) status = broker_start_and_stop(config, err);
    settings_free(&broker_schema, config);
    return status;
}
