/* settings.h: the broker's settings for how much clients may create, and how fast they may send.
 * None can be changed remotely. */
#ifndef CROCKET_BROKER_QUOTAS_SETTINGS_H
#define CROCKET_BROKER_QUOTAS_SETTINGS_H

#define QUOTA_SETTINGS(X)                                                                          \
    X(INT, topics_max, "maxTopicCount", "200000",                                                  \
      "No topic is created once there are this many, built-in and retry topics included.",         \
      .min = 1, .max = INT32_MAX)                                                                  \
    X(INT, queues_max, "maxQueueCount", "4000000",                                                 \
      "No topic is created or enlarged if all topics would then have more queues than this.",      \
      .min = 1, .max = INT32_MAX)                                                                  \
    X(INT, groups_max, "maxGroupCount", "100000",                                                  \
      "No consumer group is created once there are this many, built-in ones included.", .min = 1,  \
      .max = INT32_MAX)                                                                            \
    X(INT, topic_send_rate_max, "maxTopicSendRate", "0",                                           \
      "Messages a second that each topic takes; 0 is no limit.", .max = 1000000000)                \
    X(INT, user_send_rate_max, "maxUserSendRate", "0",                                             \
      "Messages a second that each authenticated user may send; 0 is no limit.",                   \
      .max = 1000000000)

#endif
