#include "filtersrv/config.h"

#include "common/net/local.h"

#define ROW(...) SETTING_ROW(struct filtersrv_config, __VA_ARGS__)
static const struct setting rows[] = {FILTERSRV_SETTINGS(ROW)};

static const struct foreign_keys foreign[] = {{0}};

const struct settings_schema filtersrv_schema = {
    .rows = rows,
    .row_count = ARRAY_SIZE(rows),
    .config_size = sizeof(struct filtersrv_config),
    .foreign = foreign,
};
