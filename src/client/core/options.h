/* options.h: the options of producers and consumers, as one table. Names and defaults are those of
 * Apache's Java client, where it has them. A handle ignores the options of other kinds.
 * Thread: a handle's copy is read-only, so any. */
#ifndef CROCKET_CLIENT_CORE_OPTIONS_H
#define CROCKET_CLIENT_CORE_OPTIONS_H

#include "common/base/settings.h"
#include "common/protocol/names.h"
#include "crocket/crocket.h"

/* The positions of the choices below. Those of compressType are `enum body_codec`. */
enum queue_selector { SELECT_ROUND_ROBIN, SELECT_RANDOM };
enum message_model { MODEL_CLUSTERING, MODEL_BROADCASTING };
enum consume_from { FROM_LAST_OFFSET, FROM_FIRST_OFFSET, FROM_TIMESTAMP };
enum allocate_strategy { ALLOCATE_AVERAGE, ALLOCATE_CIRCLE };

#define OPTION_RANGE(least, most) .min = (least), .max = (most)
#define OPTION_FROM(least) OPTION_RANGE(least, INT32_MAX)

#define COMMON_OPTIONS(X)                                                                          \
    X(TEXT, name_space, "namespace", "", "Put before every topic and group, as `namespace%name`.", \
      .check = options_check_namespace)                                                            \
    X(TEXT, instance_name, "instanceName", "",                                                     \
      "The part of the client's id after its address. Without one, each handle makes up its own.", \
      .check = options_check_instance)                                                             \
    X(INT, request_timeout_ms, "mqClientApiTimeout", "3000",                                       \
      "Milliseconds to wait for the reply to a request other than a send.", OPTION_FROM(1))        \
    X(INT, route_interval_ms, "pollNameServerInterval", "30000",                                   \
      "Milliseconds between refreshes of routes.", OPTION_FROM(10))                                \
    X(INT, heartbeat_interval_ms, "heartbeatBrokerInterval", "30000",                              \
      "Milliseconds between heartbeats.", OPTION_FROM(10))                                         \
    X(INT, unpacked_size_max, "maxDecompressedSize", "67108864",                                   \
      "Bytes that a received body may expand to.", OPTION_RANGE(1, GIB))                           \
    X(BOOL, trace, "enableTrace", "false", "Record sends and deliveries in the trace topic.")      \
    X(TEXT, trace_topic, "traceTopic", "RMQ_SYS_TRACE_TOPIC", "Where those records go.",           \
      .check = name_check_topic)

#define PROTECTION_OPTIONS(X)                                                                      \
    X(TEXT, access_key, "accessKey", "", "The account or user that signs every request.")          \
    X(TEXT, secret_key, "secretKey", "", "Its secret or password.", .secret = true)                \
    X(BOOL, use_tls, "useTLS", "false", "Use TLS. A file, a name or no verification implies it.")  \
    X(PATH, tls_trust, "tls.client.trustCertPath", "",                                             \
      "PEM file of the authorities to trust, in place of the system's.")                           \
    X(TEXT, tls_server_name, "tls.client.serverName", "",                                          \
      "What servers' certificates must name, in place of their address.")                          \
    X(BOOL, tls_verify, "tls.client.authServer", "true", "Verify servers; false accepts any.")     \
    X(PATH, tls_cert, "tls.client.certPath", "",                                                   \
      "PEM file of a client certificate and its chain.")                                           \
    X(PATH, tls_key, "tls.client.keyPath", "", "PEM file of that certificate's key.")              \
    X(TEXT, tls_key_password, "tls.client.keyPassword", "", "That key's password.", .secret = true)

#define PRODUCER_OPTIONS(X)                                                                        \
    X(INT, send_timeout_ms, "sendMsgTimeout", "3000",                                              \
      "Milliseconds that a send may take, with its retries.", OPTION_FROM(1))                      \
    X(INT, attempt_timeout_ms, "sendMsgMaxTimeoutPerRequest", "-1",                                \
      "Milliseconds that an attempt may take if another can follow; -1 for all that are left.",    \
      OPTION_FROM(-1))                                                                             \
    X(INT, send_retries, "retryTimesWhenSendFailed", "2",                                          \
      "Further attempts after a send fails, blocking or not.", OPTION_RANGE(0, 1000))              \
    X(BOOL, retry_when_not_durable, "retryAnotherBrokerWhenNotStoreOK", "false",                   \
      "Also try another broker if the message was stored, but not flushed or replicated.")         \
    X(CHOICE, queue_selector, "queueSelector", "ROUND_ROBIN",                                      \
      "How a queue is chosen when there is no order key and no callback.",                         \
      .choices = "ROUND_ROBIN|RANDOM")                                                             \
    X(BOOL, avoid_faults, "sendLatencyFaultEnable", "false",                                       \
      "Avoid for a while the brokers that were slow or failed.")                                   \
    X(INT, body_size_max, "maxMessageSize", "4194304", "Bytes in the largest body or batch.",      \
      OPTION_RANGE(1, GIB))                                                                        \
    X(INT, compress_from_size, "compressMsgBodyOverHowmuch", "4096",                               \
      "Bodies of this many bytes or more are compressed, except in batches.", OPTION_FROM(1))      \
    X(CHOICE, codec, "compressType", "ZLIB", "The codec. Not every client reads LZ4 and ZSTD.",    \
      .choices = "ZLIB|LZ4|ZSTD")                                                                  \
    X(INT, send_buffer_count, "backPressureForAsyncSendNum", "10000",                              \
      "Messages that the send buffer holds.", OPTION_FROM(1))                                      \
    X(INT, send_buffer_size, "backPressureForAsyncSendSize", "104857600",                          \
      "Bytes that the send buffer holds.", OPTION_FROM(1))

#define CONSUMER_OPTIONS(X)                                                                        \
    X(CHOICE, message_model, "messageModel", "CLUSTERING",                                         \
      "Whether a group's members share the messages, or each gets them all.",                      \
      .choices = "CLUSTERING|BROADCASTING")                                                        \
    X(CHOICE, consume_from, "consumeFromWhere", "CONSUME_FROM_LAST_OFFSET",                        \
      "Where to begin in a queue for which the group has no offset.",                              \
      .choices = "CONSUME_FROM_LAST_OFFSET|CONSUME_FROM_FIRST_OFFSET|CONSUME_FROM_TIMESTAMP")      \
    X(INT, consume_from_ms, "consumeTimestampMillis", "-1",                                        \
      "The time for CONSUME_FROM_TIMESTAMP; -1 for half an hour before the start.",                \
      OPTION_RANGE(-1, INT64_MAX))                                                                 \
    X(CHOICE, allocate_strategy, "allocateMessageQueueStrategy", "AVG",                            \
      "How queues are shared out. All members of a group must agree.",                             \
      .choices = "AVG|AVG_BY_CIRCLE")                                                              \
    X(PATH, offset_directory, "localOffsetStoreDir", "~/.rocketmq_offsets",                        \
      "Where a broadcasting consumer keeps its offsets.")                                          \
    X(INT, commit_interval_ms, "persistConsumerOffsetInterval", "5000",                            \
      "Milliseconds between saves of offsets.", OPTION_FROM(10))                                   \
    X(INT, pull_batch_count, "pullBatchSize", "32", "Messages asked for in one pull.",             \
      OPTION_RANGE(1, 1024))                                                                       \
    X(INT, queue_count_max, "pullThresholdForQueue", "1000",                                       \
      "Pulling from a queue pauses while this many of its messages wait.", OPTION_RANGE(1, 65535)) \
    X(INT, queue_size_max_mib, "pullThresholdSizeForQueue", "100", "Likewise, in MiB of bodies.",  \
      OPTION_RANGE(1, 1024))                                                                       \
    X(BOOL, auto_commit, "autoCommit", "true",                                                     \
      "Poll: what was polled counts as consumed at the next poll, and at the close.")              \
    X(BOOL, orderly, "orderly", "false", "Push: consume each queue in order, under a lock.")       \
    X(INT, consume_threads, "consumeThreadMax", "20", "Push: threads that run the callback.",      \
      OPTION_RANGE(1, 1000))                                                                       \
    X(INT, consume_batch_count, "consumeMessageBatchMaxSize", "1",                                 \
      "Push: the most messages in one callback.", OPTION_RANGE(1, 1024))                           \
    X(INT, reconsume_max, "maxReconsumeTimes", "-1",                                               \
      "Push: retries before the dead-letter queue; -1 for 16, or no limit if orderly.",            \
      OPTION_FROM(-1))                                                                             \
    X(INT, retry_delay_level, "delayLevelWhenNextConsume", "0",                                    \
      "Push: the delay level of a retry; 0 for a growing delay, -1 for the dead-letter queue.",    \
      OPTION_FROM(-1))                                                                             \
    X(INT, consume_timeout_ms, "consumeTimeoutMillis", "900000",                                   \
      "Push, unless orderly: a message whose callback takes longer is retried.", OPTION_FROM(1))   \
    X(INT, orderly_pause_ms, "suspendCurrentQueueTimeMillis", "1000",                              \
      "Push: the pause before a retry in place, such as an orderly one.", OPTION_RANGE(10, 30000))

#define CLIENT_OPTIONS(X)                                                                          \
    COMMON_OPTIONS(X) PROTECTION_OPTIONS(X) PRODUCER_OPTIONS(X) CONSUMER_OPTIONS(X)

struct crk_options {
    CLIENT_OPTIONS(SETTING_FIELD)
    crk_select_fn *select; /* NULL for none, like `check`. */
    void *select_context;
    crk_verdict_fn *check;
    void *check_context;
};

extern const struct settings_schema options_schema;

int options_check_namespace(struct slice value, crk_error *err);
int options_check_instance(struct slice value, crk_error *err);

/* The defaults for NULL. Release with crk_options_free. */
crk_options *options_copy(const crk_options *options);
/* Gives `to` the credentials and TLS options of `from`. */
void options_share_protection(crk_options *to, const crk_options *from);

#endif
