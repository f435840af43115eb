/* undrained.h: warns of what a store holds that Apache RocketMQ 4.9 would not deliver or read.
 * Thread: the one that stopped the services. Blocks. */
#ifndef CROCKET_BROKER_EXPORT_UNDRAINED_H
#define CROCKET_BROKER_EXPORT_UNDRAINED_H

#include "broker/export/documents.h"

struct broker_config;
struct timers;

int undrained_warn(const struct broker_config *config, struct store *store,
                   const struct document_owners *owners, struct timers *timers, crk_error *err);

#endif
