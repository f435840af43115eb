/* config.h: mqnamesrv's settings. Thread: any; read-only, apart from the LIVE_ rows. */
#ifndef CROCKET_NAMESRV_CONFIG_H
#define CROCKET_NAMESRV_CONFIG_H

#include "access/config.h"
#include "common/base/daemon.h"
#include "common/net/conn_limits.h"
#include "common/net/security.h"

#define NAMESRV_SETTINGS(X)                                                                        \
    X(INT, listen_port, "listenPort", "9876", "TCP port for clients and brokers.", .min = 1,       \
      .max = 65535)                                                                                \
    DAEMON_SETTINGS(X)                                                                             \
    X(PATH, kv_config_path, "kvConfigPath", "~/namesrv/kvConfig.json",                             \
      "File that keeps the KV config.")                                                            \
    X(LIVE_BOOL, order_message_enable, "orderMessageEnable", "false",                              \
      "Puts a topic's entry in the KV namespace ORDER_TOPIC_CONFIG into its route.")               \
    X(LIVE_BOOL, return_order_topics, "returnOrderTopicConfigToBroker", "true",                    \
      "Answers each registration with the KV namespace ORDER_TOPIC_CONFIG.")                       \
    X(BOOL, support_acting_master, "supportActingMaster", "false",                                 \
      "While a master is down, routes name a willing slave as a read-only master.")                \
    X(BOOL, delete_unlisted_topics, "deleteTopicWithBrokerRegistration", "false",                  \
      "A registration removes the broker from every topic that it does not list.")                 \
    X(BOOL, enable_all_topic_list, "enableAllTopicList", "true", "Allows listing every topic.")    \
    X(BOOL, enable_topic_list, "enableTopicList", "true",                                          \
      "Allows listing topics by cluster and by unit flag.")                                        \
    X(BOOL, wait_for_service, "needWaitForService", "false",                                       \
      "Refuses route queries for waitSecondsForService after starting.")                           \
    X(INT, wait_for_service_s, "waitSecondsForService", "45",                                      \
      "Seconds that needWaitForService leaves for brokers to register.", .max = INT32_MAX)         \
    X(INT, health_port, "healthPort", "0",                                                         \
      "TCP port for /healthz and /readyz, which the console's port also serves; 0 is off.",        \
      .max = UINT16_MAX)                                                                           \
    X(INT, console_port, "consolePort", "0", "TCP port for the web console; 0 is off.",            \
      .max = UINT16_MAX)                                                                           \
    X(TEXT, console_bind_address, "consoleBindAddress", "127.0.0.1",                               \
      "Address that the console listens on. Any but loopback needs consolePassword.",              \
      .check = address_check_host)                                                                 \
    X(TEXT, console_password, "consolePassword", "", "The password that the console asks for.",    \
      .secret = true)                                                                              \
    X(TEXT, console_allowed_hosts, "consoleAllowedHosts", "",                                      \
      "Further host names under which browsers may reach the console, separated by commas.")       \
    TLS_SETTINGS(X)                                                                                \
    ACCESS_SETTINGS(X)                                                                             \
    CONNECTION_SETTINGS(X)

struct namesrv_config {
    NAMESRV_SETTINGS(SETTING_FIELD)
};

extern const struct settings_schema namesrv_schema;

#endif
