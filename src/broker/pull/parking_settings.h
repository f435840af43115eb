/* parking_settings.h: the broker's limits on requests that wait for a message. */
#ifndef CROCKET_BROKER_PULL_PARKING_SETTINGS_H
#define CROCKET_BROKER_PULL_PARKING_SETTINGS_H

#define PARKING_SETTINGS(X)                                                                        \
    X(INT, parked_pulls_max, "maxPullPollingSize", "500000",                                       \
      "Most pulls that wait for a message, over all connections.", .min = 1, .max = INT32_MAX)     \
    X(INT, parked_pops_max, "maxPopPollingSize", "100000",                                         \
      "Most pops and notifications that wait for a message, over all connections.", .min = 1,      \
      .max = INT32_MAX)                                                                            \
    X(INT, connection_parked_max, "maxPollingSizePerConnection", "32768",                          \
      "Most pulls, and most pops, that wait on one connection.", .min = 1, .max = INT32_MAX)

#endif
