/* handBackStore: offline, on a store's directory. */
#include "broker/hand_back.h"

#include "../command.h"
#include "../output.h"
#include "common/base/log.h"

static const struct flag flags[] = {
    {'c', "configFile", FLAG_EXACT,
     .help = "The broker's config file. Needed if it sets storePathCommitLog, brokerClusterName, "
             "timerPrecisionMs or "
             "fileReservedTime."},
};

static int hand_back(const struct invocation *in, crk_error *err) {
    /* What recovery drops or repairs is reported only through the log. */
    int status = log_open(&(struct log_options){.level = LOG_LEVEL_WARN}, err);
    if (status == CRK_OK) status = hand_back_store(in->operand, flag_text(in, 'c'), err);
    json_add_text(json_out(), "store", in->operand);
    if (status == CRK_OK) print("%s is ready for Apache RocketMQ.\n", in->operand);
    return status;
}

const struct command hand_back_store_command = {
    .name = "handBackStore",
    .summary = "Recovers a stopped broker's store, so that Apache RocketMQ can open it.",
    .operand = "DIR",
    .run = hand_back,
    COMMAND_FLAGS(flags),
    .example = "/var/lib/crocket/store"};
