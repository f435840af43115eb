/* conn_limits.h: what a daemon allows those who connect to it, as settings. A daemon lists
 * CONNECTION_SETTINGS among its own, and gives its server CONNECTION_LIMITS_OF(config).
 * Thread: any; plain values. */
#ifndef CROCKET_COMMON_NET_CONN_LIMITS_H
#define CROCKET_COMMON_NET_CONN_LIMITS_H

#include "common/base/settings.h"

#define CONNECTION_SETTINGS(X)                                                                     \
    X(INT, frame_size_max, "com.rocketmq.remoting.frameMaxLength", "16777216",                     \
      "Largest frame that is accepted, in bytes.", .min = 65536, .max = 16777216)                  \
    X(INT, header_size_max, "maxFrameHeaderSize", "1048576",                                       \
      "Largest header of a frame, in bytes.", .min = 4096, .max = 16777215)                        \
    X(INT, json_depth_max, "maxJsonDepth", "32", "Deepest nesting in a JSON body.", .min = 16,     \
      .max = 256)                                                                                  \
    X(INT, json_values_max, "maxJsonValues", "4194304",                                            \
      "Most keys and values in a JSON body. Each takes 48 bytes while it is read.", .min = 65536,  \
      .max = INT32_MAX)                                                                            \
    X(INT, connections_max, "maxConnections", "100000",                                            \
      "Most client connections; fewer if the limit on open files leaves no room for them.",        \
      .min = 1, .max = 10000000)                                                                   \
    X(INT, address_connections_max, "maxConnectionsPerAddress", "20000",                           \
      "Most client connections from one IP address.", .min = 1, .max = 10000000)                   \
    X(INT, unfinished_bytes_max, "maxUnfinishedFrameBytes", "268435456",                           \
      "Most bytes of frames that have arrived in part, over all connections.", .min = 1048576,     \
      .max = INT64_MAX)                                                                            \
    X(INT, unfinished_ms_max, "maxUnfinishedFrameMillis", "60000",                                 \
      "Milliseconds in which a frame must arrive, from its first byte.", .min = 100,               \
      .max = INT32_MAX)                                                                            \
    X(INT, unread_bytes_max, "maxUnreadReplyBytes", "536870912",                                   \
      "Most memory for replies that clients have yet to read, over all connections.",              \
      .min = 1048576, .max = INT64_MAX)                                                            \
    X(INT, connection_unread_bytes_max, "maxUnreadReplyBytesPerConnection", "268435456",           \
      "A connection with more bytes of unread replies than this is closed.", .min = 1048576,       \
      .max = INT64_MAX)

struct connection_limits {
    CONNECTION_SETTINGS(SETTING_FIELD)
};

#define CONNECTION_LIMITS_OF(config)                                                               \
    ((struct connection_limits){                                                                   \
        .frame_size_max = (config)->frame_size_max,                                                \
        .header_size_max = (config)->header_size_max,                                              \
        .json_depth_max = (config)->json_depth_max,                                                \
        .json_values_max = (config)->json_values_max,                                              \
        .connections_max = (config)->connections_max,                                              \
        .address_connections_max = (config)->address_connections_max,                              \
        .unfinished_bytes_max = (config)->unfinished_bytes_max,                                    \
        .unfinished_ms_max = (config)->unfinished_ms_max,                                          \
        .unread_bytes_max = (config)->unread_bytes_max,                                            \
        .connection_unread_bytes_max = (config)->connection_unread_bytes_max,                      \
    })

/* Fills zeroed limits with the defaults, and lowers the number of connections until `kept`
 * descriptors are out of their reach, logging that. */
void connection_limits_settle(struct connection_limits *limits, size_t kept);

#endif
