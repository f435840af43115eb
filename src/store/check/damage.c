#include "store/check/damage.h"

#include <stdlib.h>

#include "common/base/log.h"

#define DAMAGE_FILE "crocket/damaged"

void damage_note(struct store *store) {
    if (!store->copied_damage) store->found_damage = true;
    if (atomic_exchange(&store->met_damage, true) || store->options.repairing) return;
    log_error("the store is damaged: stop the broker when you can, and run mqadmin repairStore %s",
              store->options.root);
}

bool damage_is_known(const struct store *store) {
    char *path = store_path(store, DAMAGE_FILE);
    bool known = file_exists(path);
    free(path);
    return known;
}

int damage_save(struct store *store, crk_error *err) {
    if (!store->met_damage || damage_is_known(store)) return CRK_OK;
    char *path = store_path(store, DAMAGE_FILE);
    int status = file_replace(path, SLICE("Run mqadmin repairStore.\n"), NULL, err);
    free(path);
    return status;
}

void damage_warn(const struct store *store) {
    if (store->options.repairing || !damage_is_known(store)) return;
    log_error(
        "the log has damage that is not repaired, and Apache RocketMQ's recovery would delete "
        "every message after it: run mqadmin repairStore %s before starting Apache on it",
        store->options.root);
}

int damage_begin_repair(struct store *store, crk_error *err) {
    store->met_damage = true;
    int status = store_make_directories(store, err);
    return status != CRK_OK ? status : damage_save(store, err);
}

int damage_forget(struct store *store, crk_error *err) {
    char *path = store_path(store, DAMAGE_FILE);
    int status = file_remove(path, err);
    free(path);
    return status;
}
