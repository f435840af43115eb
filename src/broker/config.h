/* config.h: the broker's settings. Keys and defaults are Apache RocketMQ's where it has the
 * setting; its other keys are in apache_keys.c.
 * Thread: any; read-only once loaded, apart from the LIVE_ rows. */
#ifndef CROCKET_BROKER_CONFIG_H
#define CROCKET_BROKER_CONFIG_H

#include "access/config.h"
#include "broker/pull/parking_settings.h"
#include "broker/quotas/settings.h"
#include "broker/replication/admission_settings.h"
#include "common/base/daemon.h"
#include "common/net/conn_limits.h"
#include "common/net/security.h"

enum flush_disk_type { FLUSH_ASYNC, FLUSH_SYNC };
enum broker_role { BROKER_ASYNC_MASTER, BROKER_SYNC_MASTER, BROKER_SLAVE };
enum request_mode { REQUEST_MODE_PULL, REQUEST_MODE_POP };
enum metrics_exporter { METRICS_DISABLE, METRICS_PROM, METRICS_OTLP_GRPC, METRICS_LOG };
enum { VIP_PORT_DISTANCE = 2 }; /* Clients with vipChannelEnabled dial this far below the port. */

#define BROKER_IDENTITY_SETTINGS(X)                                                                \
    X(TEXT, cluster_name, "brokerClusterName", "DefaultCluster", "The cluster to join.",           \
      .check = check_name)                                                                         \
    X(TEXT, broker_name, "brokerName", "the host name",                                            \
      "The name of this broker in routes; unique within its NameServers.",                         \
      .compute = default_broker_name, .check = check_name)                                         \
    X(TEXT, namesrv_addr, "namesrvAddr", "$NAMESRV_ADDR",                                          \
      "NameServers to register with, as host:port separated by semicolons.",                       \
      .compute = default_namesrv_addr, .check = check_address_list)                                \
    X(INT, listen_port, "listenPort", "10911",                                                     \
      "TCP port for clients. The broker also listens two below it, on the VIP port.",              \
      .min = VIP_PORT_DISTANCE + 1, .max = UINT16_MAX - 1)                                         \
    X(TEXT, broker_ip1, "brokerIP1", "an address of this machine",                                 \
      "Address or host name that clients are told to dial.", .compute = default_host,              \
      .check = check_advertised_host)                                                              \
    X(INT, advertised_port, "advertisedPort", "0",                                                 \
      "Port that clients are told to dial; 0 means listenPort.", .max = UINT16_MAX)                \
    X(TEXT, broker_ip2, "brokerIP2", "an address of this machine",                                 \
      "Address or host name that is registered for replication.", .compute = default_host,         \
      .check = check_advertised_host)                                                              \
    X(LIVE_INT, broker_permission, "brokerPermission", "6",                                        \
      "What clients may do: 2 is send, 4 is consume and 6 is both.", .max = 15)                    \
    X(TEXT, region_id, "regionId", "DefaultRegion", "The region that senders are told of.",        \
      .check = check_name)                                                                         \
    X(LIVE_BOOL, trace_on, "traceOn", "true", "Tells senders that they may trace their messages.") \
    X(INT, register_period_ms, "registerNameServerPeriod", "30000",                                \
      "Milliseconds between registrations with each NameServer; over 60000 acts as 60000.",        \
      .min = 1, .max = INT32_MAX)                                                                  \
    X(INT, register_timeout_ms, "registerBrokerTimeoutMills", "24000",                             \
      "Milliseconds to wait for a NameServer's answer.", .min = 1, .max = INT32_MAX)               \
    X(BOOL, register_whole, "enableSingleTopicRegister", "false",                                  \
      "Lists every topic in every registration, as a NameServer with "                             \
      "deleteTopicWithBrokerRegistration needs.")                                                  \
    X(INT, event_loops, "eventLoops", "0",                                                         \
      "Threads that serve connections; 0 means one for each core that the process may use.",       \
      .max = 64)

#define BROKER_STORE_SETTINGS(X)                                                                   \
    X(PATH, store_root, "storePathRootDir", "~/store", "Directory of the store.")                  \
    X(PATH, store_log_paths, "storePathCommitLog", "",                                             \
      "Directories of the CommitLog, separated by commas. Without any, it is in the store's "      \
      "commitlog directory.")                                                                      \
    X(PATH, read_only_log_paths, "readOnlyCommitLogStorePaths", "",                                \
      "Directories whose segments are read and expire, but which get no new ones.")                \
    X(INT, segment_size, "mappedFileSizeCommitLog", "1073741824",                                  \
      "Bytes in a CommitLog segment. Keep it the same for the life of a store.", .min = 4096,      \
      .max = INT32_MAX)                                                                            \
    X(INT, queue_file_size, "mappedFileSizeConsumeQueue", "6000000",                               \
      "Bytes in a ConsumeQueue file, at 20 a message. Keep it the same for the life of a store.",  \
      .min = 20, .max = GIB)                                                                       \
    X(CHOICE, flush_disk_type, "flushDiskType", "ASYNC_FLUSH",                                     \
      "With SYNC_FLUSH, a message is acknowledged and served only once it is on disk.",            \
      .choices = "ASYNC_FLUSH|SYNC_FLUSH")                                                         \
    X(INT, flush_interval_ms, "flushIntervalCommitLog", "500",                                     \
      "Milliseconds that a message may wait to be synced under ASYNC_FLUSH.", .min = 1,            \
      .max = INT32_MAX)                                                                            \
    X(INT, sync_flush_timeout_ms, "syncFlushTimeout", "5000",                                      \
      "Milliseconds that a send waits for the disk before FLUSH_DISK_TIMEOUT.", .min = 1,          \
      .max = INT32_MAX)                                                                            \
    X(BOOL, index_enabled, "messageIndexEnable", "true",                                           \
      "Keeps the index that finds messages by key, unique id or tag.")                             \
    X(INT, index_slots, "maxHashSlotNum", "5000000",                                               \
      "Hash slots in an index file, at 4 bytes of memory each. A change rebuilds the index.",      \
      .min = 1, .max = 100000000)                                                                  \
    X(INT, index_entries, "maxIndexNum", "20000000",                                               \
      "Entries in an index file, one for each key. A change rebuilds the index.", .min = 2,        \
      .max = 100000000)                                                                            \
    X(INT, query_count_max, "maxMsgsNumBatch", "64",                                               \
      "Most messages that a look-up by key returns.", .min = 1, .max = 1024)                       \
    X(INT, query_unique_count, "defaultQueryMaxNum", "32",                                         \
      "Most messages that a look-up by unique id returns.", .min = 1, .max = 1024)                 \
    X(LIVE_INT, message_size_max, "maxMessageSize", "4194304",                                     \
      "Largest body, or batch, in bytes. Frames are limited to 16 MiB whatever this says.",        \
      .min = 1, .max = INT32_MAX)

/* Those that delete unexpired messages are not live: one typo would empty a store. */
#define BROKER_RETENTION_SETTINGS(X)                                                               \
    X(LIVE_INT, reserved_hours, "fileReservedTime", "72",                                          \
      "Hours after its last write at which a segment expires.", .max = INT32_MAX)                  \
    X(LIVE_TEXT, delete_when, "deleteWhen", "04",                                                  \
      "Hours of local time, separated by semicolons, in which expired segments are deleted.",      \
      .check = check_hours)                                                                        \
    X(LIVE_INT, disk_clean_percent, "diskMaxUsedSpaceRatio", "75",                                 \
      "Percentage of disk use above which expired segments are deleted at any hour.", .max = 100)  \
    X(INT, disk_force_percent, "diskSpaceCleanForciblyRatio", "85",                                \
      "Percentage of disk use above which the oldest segments are deleted whatever their age.",    \
      .max = 100)                                                                                  \
    X(LIVE_INT, disk_full_percent, "diskSpaceWarningLevelRatio", "90",                             \
      "Percentage of disk use above which sends are refused.", .max = 100)                         \
    X(BOOL, clean_forcibly, "cleanFileForciblyEnable", "true",                                     \
      "Lets a shortage of space delete segments that have not expired.")                           \
    X(INT, store_size_max, "maxStoreSize", "0",                                                    \
      "Bytes of log, queues and index above which the oldest segments are deleted; 0 is no cap.",  \
      .max = INT64_MAX)                                                                            \
    X(INT, disk_free_min, "diskMinFreeSpace", "0",                                                 \
      "Free bytes on the disk below which the oldest segments are deleted.", .max = INT64_MAX)     \
    X(INT, clean_interval_ms, "cleanResourceInterval", "10000",                                    \
      "Milliseconds between looks at the disks and at the segments' ages.", .min = 1,              \
      .max = INT32_MAX)

#define BROKER_TOPIC_SETTINGS(X)                                                                   \
    X(LIVE_BOOL, auto_create_topic, "autoCreateTopicEnable", "true",                               \
      "Creates a topic when it is first sent to.")                                                 \
    X(INT, default_topic_queues, "defaultTopicQueueNums", "8",                                     \
      "The most queues that a topic gets when a send creates it.", .min = 1, .max = 65536)         \
    X(BOOL, cluster_topic_enable, "clusterTopicEnable", "true",                                    \
      "Lets clients use the topic that is named after the cluster.")                               \
    X(BOOL, broker_topic_enable, "brokerTopicEnable", "true",                                      \
      "Lets clients use the topic that is named after the broker.")                                \
    X(BOOL, trace_topic_enable, "traceTopicEnable", "false", "Offers the topic for traces.")       \
    X(TEXT, trace_topic_name, "msgTraceTopicName", "RMQ_SYS_TRACE_TOPIC",                          \
      "The name of the topic for traces.", .check = name_check_topic)                              \
    X(BOOL, protect_system_topics, "validateSystemTopicWhenUpdateTopic", "true",                   \
      "Refuses to create, change or delete a system topic.")                                       \
    X(BOOL, mixed_message_type, "enableMixedMessageType", "false",                                 \
      "Lets a topic's message.type be MIXED.")                                                     \
    X(BOOL, create_system_groups, "enableCreateSysGroup", "true",                                  \
      "Creates a group named CID_RMQ_SYS_... on first use even if other groups are not.")          \
    X(LIVE_BOOL, auto_create_group, "autoCreateSubscriptionGroup", "true",                         \
      "Creates a consumer group when it is first used.")

#define BROKER_TRANSACTION_SETTINGS(X)                                                             \
    X(LIVE_INT, transaction_timeout_ms, "transactionTimeOut", "6000",                              \
      "Milliseconds that a half message waits before it can be checked.", .max = INT32_MAX)        \
    X(INT, transaction_check_interval_ms, "transactionCheckInterval", "30000",                     \
      "Milliseconds between rounds of checks on undecided half messages.", .min = 1,               \
      .max = INT32_MAX)                                                                            \
    X(LIVE_INT, transaction_check_max, "transactionCheckMax", "15",                                \
      "Checks after which an undecided half message is discarded.", .max = 65000)

#define BROKER_ASSIGNMENT_SETTINGS(X)                                                              \
    X(CHOICE, default_request_mode, "defaultMessageRequestMode", "PULL",                           \
      "How consumers that the broker balances consume, unless setConsumeMode says otherwise.",     \
      .choices = "PULL|POP")                                                                       \
    X(INT, default_pop_share, "defaultPopShareQueueNum", "-1",                                     \
      "In that default POP mode, each consumer also pops the queues of so many others; 0 or "      \
      "less means of all.",                                                                        \
      .min = INT32_MIN, .max = INT32_MAX)                                                          \
    X(INT, route_lifetime_ms, "loadBalancePollNameServerInterval", "30000",                        \
      "Milliseconds for which queues are assigned from one copy of a topic's route.",              \
      .max = INT32_MAX)

#define BROKER_CONSUMER_SETTINGS(X)                                                                \
    X(INT, client_expiry_ms, "channelExpiredTimeout", "120000",                                    \
      "Milliseconds without a heartbeat after which a client leaves its groups.", .min = 1,        \
      .max = INT32_MAX)                                                                            \
    X(LIVE_BOOL, notify_consumers, "notifyConsumerIdsChangedEnable", "true",                       \
      "Tells a group's members to rebalance as soon as one joins or leaves.")                      \
    X(LIVE_BOOL, strict_subscriptions, "strictSubscriptions", "false",                             \
      "Refuses a consumer whose subscriptions differ from those of its group's other members.")    \
    X(INT, offsets_flush_interval_ms, "flushConsumerOffsetInterval", "5000",                       \
      "Milliseconds that a changed consumer offset may wait to be stored; over 1000 acts as "      \
      "1000.",                                                                                     \
      .min = 1, .max = INT32_MAX)                                                                  \
    X(BOOL, server_side_reset, "useServerSideResetOffset", "true",                                 \
      "Tells consumers of an offset reset in their next pull, not by a request of its own.")       \
    X(LIVE_BOOL, property_filter, "enablePropertyFilter", "false",                                 \
      "Lets consumers filter messages with SQL92 expressions.")                                    \
    X(BOOL, filter_retries, "filterSupportRetry", "false",                                         \
      "Holds a pulled retry to its group's present SQL92 filter for the original topic.")          \
    X(LIVE_BOOL, long_polling, "longPollingEnable", "true",                                        \
      "Holds a pull that finds nothing for as long as the consumer asks.")                         \
    X(LIVE_INT, short_polling_ms, "shortPollingTimeMills", "1000",                                 \
      "Milliseconds to hold such a pull when longPollingEnable is off.", .max = INT32_MAX)         \
    X(LIVE_INT, pull_bytes_in_memory, "maxTransferBytesOnMessageInMemory", "262144",               \
      "Most bytes in a pull of recent messages; one message always fits.", .min = 1,               \
      .max = INT32_MAX)                                                                            \
    X(LIVE_INT, pull_count_in_memory, "maxTransferCountOnMessageInMemory", "32",                   \
      "Most messages in a pull of recent messages.", .min = 1, .max = INT32_MAX)                   \
    X(LIVE_INT, pull_bytes_on_disk, "maxTransferBytesOnMessageInDisk", "65536",                    \
      "Most bytes in a pull that has to read the disk; one message always fits.", .min = 1,        \
      .max = INT32_MAX)                                                                            \
    X(LIVE_INT, pull_count_on_disk, "maxTransferCountOnMessageInDisk", "8",                        \
      "Most messages in a pull that has to read the disk.", .min = 1, .max = INT32_MAX)            \
    X(INT, in_memory_percent, "accessMessageInMemoryMaxRatio", "40",                               \
      "Messages are recent while the log after them is within this percentage of memory.",         \
      .max = 100)

#define BROKER_SEND_SETTINGS(X)                                                                    \
    X(BOOL, timers_enabled, "timerWheelEnable", "true", "Accepts messages with a delivery time.")  \
    X(LIVE_INT, timer_delay_max_s, "timerMaxDelaySec", "259200",                                   \
      "Seconds ahead that a delivery time may lie; at most 366 days.", .min = 1, .max = 31622400)  \
    X(INT, timer_precision_ms, "timerPrecisionMs", "1000",                                         \
      "Milliseconds in a slot of Apache's timer files. Delivery is exact whatever this says.",     \
      .min = 1, .max = 1000)                                                                       \
    X(LIVE_BOOL, recall_enabled, "recallMessageEnable", "false",                                   \
      "Lets a producer recall a timer message before its time.")                                   \
    X(LIVE_BOOL, reject_transactions, "rejectTransactionMessage", "false",                         \
      "Refuses transactional messages.")                                                           \
    X(LIVE_BOOL, check_message_type, "enableTopicMessageTypeCheck", "false",                       \
      "Refuses a message whose kind is not its topic's message.type.")                             \
    X(BOOL, store_replies, "storeReplyMessageEnable", "true",                                      \
      "Stores each reply to a request, besides handing it to the requester.")

#define BROKER_DELAY_SETTINGS(X)                                                                   \
    X(TEXT, delay_levels, "messageDelayLevel",                                                     \
      "1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h",                                \
      "The delay of each level, in s, m, h or d. Retries begin at the third.",                     \
      .check = check_delay_levels)

#define BROKER_REVIVE_SETTINGS(X)                                                                  \
    X(INT, pop_checkpoints_max, "popCkMaxBufferSize", "200000",                                    \
      "Pops are refused while this many, counted per queue, await their acks.", .min = 1,          \
      .max = INT32_MAX)                                                                            \
    X(BOOL, retry_topic_v2, "enableRetryTopicV2", "false",                                         \
      "Writes POP retries to %RETRY%group+topic, not %RETRY%group_topic. Both are read.")          \
    X(INT, pop_retry_percent, "popFromRetryProbability", "20",                                     \
      "Percentage of pops that take retries before new messages.", .max = 100)                     \
    X(INT, pop_priority_retry_percent, "popFromRetryProbabilityForPriority", "0",                  \
      "The same for pops that go by priority.", .max = 100)                                        \
    X(BOOL, priority_ascending, "priorityOrderAsc", "true",                                        \
      "In a PRIORITY topic the highest queue id is popped first; if false, the lowest.")

#define BROKER_BITMAP_SETTINGS(X)                                                                  \
    X(BOOL, filter_bitmaps, "enableCalcFilterBitMap", "false",                                     \
      "Evaluates registered SQL92 filters as messages arrive, so that pulls skip the rest "        \
      "unread.")                                                                                   \
    X(INT, filter_unused_ms, "filterDataCleanTimeSpan", "86400000",                                \
      "Milliseconds for which a filter that no consumer uses keeps its bitmap.", .min = 1,         \
      .max = INT64_MAX)

#define BROKER_SCRIPT_SETTINGS(X)                                                                  \
    X(PATH, filter_server_socket, "filterServerSocket", "",                                        \
      "The Unix socket of mqfiltersrv, which runs filter scripts. If empty, scripts are off.",     \
      .check = local_check_path)

#define BROKER_REPLICATION_SETTINGS(X)                                                             \
    X(CHOICE, broker_role, "brokerRole", "ASYNC_MASTER",                                           \
      "A SYNC_MASTER acknowledges a message once slaves hold it too. A SLAVE copies its master.",  \
      .choices = "ASYNC_MASTER|SYNC_MASTER|SLAVE")                                                 \
    X(INT, broker_id, "brokerId", "0",                                                             \
      "A slave's number in its group, from 1. A master is 0 whatever this says.", .min = -1,       \
      .max = INT64_MAX)                                                                            \
    X(INT, ha_listen_port, "haListenPort", "0",                                                    \
      "TCP port for replication; 0 means the one above listenPort.", .max = UINT16_MAX)            \
    X(TEXT, ha_master_address, "haMasterAddress", "",                                              \
      "The master's replication port, as host:port. Without it, a slave asks the NameServers.",    \
      .check = check_address)                                                                      \
    X(TEXT, ha_secret, "haSecret", "",                                                             \
      "A secret that every broker of the group must share. Access control needs one for "          \
      "replication.",                                                                              \
      .secret = true)                                                                              \
    X(INT, ha_heartbeat_ms, "haSendHeartbeatInterval", "5000",                                     \
      "Milliseconds between heartbeats on an idle replication link.", .min = 1, .max = INT32_MAX)  \
    X(INT, ha_timeout_ms, "haHousekeepingInterval", "20000",                                       \
      "Milliseconds of silence after which a replication link is closed.", .min = 1,               \
      .max = INT32_MAX)                                                                            \
    X(INT, ha_batch_size, "haTransferBatchSize", "32768",                                          \
      "Most bytes of the log in one frame to an Apache slave.", .min = 1, .max = 4194292)          \
    X(INT, ha_recovery_timeout_ms, "haRecoveryTimeout", "10000",                                   \
      "Milliseconds that a master which may have lost messages waits at start for a slave to "     \
      "fetch them from.",                                                                          \
      .max = INT32_MAX)                                                                            \
    X(INT, in_sync_replicas, "inSyncReplicas", "2",                                                \
      "Copies, its own included, that a SYNC_MASTER waits for. Apache 5's default is 1.",          \
      .min = 1, .max = 33)                                                                         \
    X(BOOL, auto_in_sync_replicas, "enableAutoInSyncReplicas", "false",                            \
      "Lets a SYNC_MASTER wait for fewer copies while fewer slaves are in sync.")                  \
    X(INT, in_sync_replicas_min, "minInSyncReplicas", "1",                                         \
      "The fewest copies that enableAutoInSyncReplicas settles for.", .min = 1, .max = 33)         \
    X(INT, slave_timeout_ms, "slaveTimeout", "3000",                                               \
      "Milliseconds that a send waits for slaves before FLUSH_SLAVE_TIMEOUT, or in a failover "    \
      "group for a majority before it is refused.",                                                \
      .min = 1, .max = INT32_MAX)                                                                  \
    X(INT, ha_gap_max, "haMaxGapNotInSync", "268435456",                                           \
      "A slave that is this many bytes behind is not in sync, and no send waits for it.",          \
      .min = 1, .max = INT64_MAX)                                                                  \
    X(INT, ha_fall_behind_max, "haSlaveFallbehindMax", "268435456",                                \
      "Apache 4's name for haMaxGapNotInSync. If only one is changed, that one applies.",          \
      .min = 1, .max = INT64_MAX)                                                                  \
    X(LIVE_BOOL, slave_read, "slaveReadEnable", "false",                                           \
      "Sends consumers that lag to a slave, and keeps them there. A slave serves regardless.")     \
    X(BOOL, offset_check_in_slave, "offsetCheckInSlave", "false",                                  \
      "Lets a slave correct a consumer whose offset is outside the queue.")

#define BROKER_FAILOVER_SETTINGS(X)                                                                \
    X(BOOL, failover, "enableDLegerCommitLog", "false",                                            \
      "Joins a group that elects its master. brokerRole and brokerId are then ignored.")           \
    X(TEXT, group_name, "dLegerGroup", "", "The name of that group; the same on every member.",    \
      .check = check_name)                                                                         \
    X(TEXT, group_peers, "dLegerPeers", "",                                                        \
      "Its 3 or 5 members and their election ports, as id-host:port separated by semicolons.")     \
    X(TEXT, group_self_id, "dLegerSelfId", "", "The id of this member in dLegerPeers.")            \
    X(TEXT, preferred_id, "preferredLeaderId", "",                                                 \
      "The id of the member that becomes master when its log is as complete as any other.")

#define BROKER_MONITORING_SETTINGS(X)                                                              \
    X(CHOICE, metrics_exporter, "metricsExporterType", "DISABLE",                                  \
      "PROM serves /metrics for Prometheus. OTLP_GRPC and LOG are not supported, and only warn.",  \
      .choices = "DISABLE|PROM|OTLP_GRPC|LOG")                                                     \
    X(INT, metrics_port, "metricsPromExporterPort", "5557", "TCP port for /metrics.", .min = 1,    \
      .max = UINT16_MAX)                                                                           \
    X(TEXT, metrics_host, "metricsPromExporterHost", "",                                           \
      "Address or host name to serve /metrics on. Without one, it is brokerIP1.",                  \
      .check = address_check_host)                                                                 \
    X(TEXT, metrics_label, "metricsLabel", "",                                                     \
      "Labels to add to every metric, as name:value separated by commas.",                         \
      .check = exposition_check_labels)                                                            \
    X(INT, health_port, "healthPort", "0",                                                         \
      "TCP port for /healthz and /readyz, which the metrics port also serves; 0 is off.",          \
      .max = UINT16_MAX)

#define BROKER_SETTINGS(X)                                                                         \
    BROKER_IDENTITY_SETTINGS(X)                                                                    \
    BROKER_STORE_SETTINGS(X)                                                                       \
    BROKER_RETENTION_SETTINGS(X)                                                                   \
    BROKER_REPLICATION_SETTINGS(X)                                                                 \
    ADMISSION_SETTINGS(X)                                                                          \
    BROKER_FAILOVER_SETTINGS(X)                                                                    \
    BROKER_TOPIC_SETTINGS(X)                                                                       \
    BROKER_TRANSACTION_SETTINGS(X)                                                                 \
    BROKER_SEND_SETTINGS(X)                                                                        \
    BROKER_ASSIGNMENT_SETTINGS(X)                                                                  \
    BROKER_CONSUMER_SETTINGS(X)                                                                    \
    BROKER_BITMAP_SETTINGS(X)                                                                      \
    BROKER_DELAY_SETTINGS(X)                                                                       \
    BROKER_REVIVE_SETTINGS(X)                                                                      \
    BROKER_SCRIPT_SETTINGS(X)                                                                      \
    BROKER_MONITORING_SETTINGS(X)                                                                  \
    TLS_SETTINGS(X)                                                                                \
    ACCESS_SETTINGS(X)                                                                             \
    CONNECTION_SETTINGS(X)                                                                         \
    PARKING_SETTINGS(X)                                                                            \
    QUOTA_SETTINGS(X)                                                                              \
    DAEMON_SETTINGS(X)

struct broker_config { /* NOLINT(clang-analyzer-optin.performance.Padding): in reading order. */
    BROKER_SETTINGS(SETTING_FIELD)
};

/* settings_create(&broker_schema) gives a `struct broker_config` of defaults. */
extern const struct settings_schema broker_schema;

/* What the settings come to, taken together. */
/* In a failover group, the id that it has while it is not the master. */
int64_t config_broker_id(const struct broker_config *config);
uint16_t config_ha_port(const struct broker_config *config);
int64_t config_in_sync_gap(const struct broker_config *config);

#endif
