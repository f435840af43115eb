/* `crocket/suspect`, which carries what a start has found until the group has taken note of it. */
#include <stdlib.h>

#include "store/apache/files.h"
#include "store/check/damage.h"
#include "store/confirm/internal.h"

#define LOST_NAME "crocket/suspect"

int loss_note(struct store *store, crk_error *err) {
    char *path = store_path(store, LOST_NAME);
    struct file file = {0};
    int status = file_open(&file, path, FILE_CREATE, err);
    file_close(&file);
    free(path);
    return status != CRK_OK ? status : store_sync_own_directory(store, err);
}

bool store_may_have_lost_held(struct store *store) {
    return store_has_file(store, LOST_NAME);
}

int store_forget_loss(struct store *store, crk_error *err) {
    if (!store_may_have_lost_held(store)) return CRK_OK;
    int status = store_remove_file(store, LOST_NAME, err);
    return status != CRK_OK ? status : store_sync_own_directory(store, err);
}

bool store_found_damage(struct store *store) {
    return store->found_damage;
}

void store_note_damage(struct store *store) {
    damage_note(store);
}
