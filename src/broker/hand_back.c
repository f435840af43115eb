#include "broker/hand_back.h"

#include <stdlib.h>

#include "broker/broker.h"
#include "broker/config.h"
#include "common/base/file.h"
#include "store/store.h"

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
