/* internal.h: what the files of this folder share. */
#ifndef CROCKET_BROKER_RESET_INTERNAL_H
#define CROCKET_BROKER_RESET_INTERNAL_H

#include "broker/reset/reset.h"

struct resets {
    struct reset_needs needs;
};

#endif
