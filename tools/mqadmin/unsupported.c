#include "unsupported.h"

#include "common/base/slice.h"

static const struct {
    const char *names, *reason;
} features[] = {
    {"updateStaticTopic remappingStaticTopic", "Crocket has no static topics"},
    {"getBrokerLiteInfo getParentTopicInfo getLiteTopicInfo getLiteClientInfo getLiteGroupInfo "
     "triggerLiteDispatch",
     "Crocket has no lite topics"},
    {"dumpCompactionLog", "Crocket has no compacted topics"},
    {"exportMetadataInRocksDB rocksDBConfigToJson checkRocksdbCqWriteProgress "
     "switchTimerEngine",
     "Crocket keeps nothing in RocksDB"},
    {"getColdDataFlowCtrInfo updateColdDataFlowCtrGroupConfig removeColdDataFlowCtrGroupConfig "
     "setCommitLogReadAheadMode",
     "Crocket has no flow control for cold data"},
    {"addBroker removeBroker", "Crocket has no broker containers; run one mqbroker for each"},
    {"getControllerConfig updateControllerConfig cleanBrokerMetadata",
     "Crocket has no separate controller; see getSyncStateSet and electMaster"},
};

const char *unsupported_reason(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        struct slice rest = slice_text(features[i].names), known;
        while (slice_split(&rest, ' ', &known))
            if (slice_is_nocase(known, name)) return features[i].reason;
    }
    return NULL;
}
