/* internal.h: what the files of this folder share. */
#ifndef CROCKET_BROKER_STATUS_INTERNAL_H
#define CROCKET_BROKER_STATUS_INTERNAL_H

#include "broker/status/status.h"
#include "common/protocol/json_writer.h"

struct status {
    struct status_needs needs;
    int64_t boot_wall_ms;
    uint64_t boot_ms;
};

#endif
