/* config.h: mqfiltersrv's settings. Thread: any; a loaded config is read-only. */
#ifndef CROCKET_FILTERSRV_CONFIG_H
#define CROCKET_FILTERSRV_CONFIG_H

#include "common/base/daemon.h"

enum socket_access { SOCKET_ACCESS_USER, SOCKET_ACCESS_GROUP };

#define FILTERSRV_SETTINGS(X)                                                                      \
    X(PATH, socket_path, "filterServerSocket", "~/.crocket/filtersrv.sock",                        \
      "Unix socket to listen on. Give the broker the same path.", .check = local_check_path)       \
    X(CHOICE, socket_access, "filterServerSocketAccess", "user",                                   \
      "Who may connect: this user alone (mode 0600), or the socket's group too (0660).",           \
      .choices = "user|group")                                                                     \
    X(INT, timeout_ms, "scriptTimeoutMillis", "100",                                               \
      "CPU time that a script may take for one message.", .min = 10, .max = 1000)                  \
    X(INT, memory_max, "scriptMaxMemory", "33554432",                                              \
      "Bytes that a script may hold, with the message's body if it reads that.", .min = MIB,       \
      .max = GIB)                                                                                  \
    X(INT, workers_max, "scriptMaxWorkers", "64",                                                  \
      "Scripts that can run at once, each in a process of its own.", .min = 1, .max = 1024)        \
    LOG_SETTINGS(X)

struct filtersrv_config {
    FILTERSRV_SETTINGS(SETTING_FIELD)
};

extern const struct settings_schema filtersrv_schema;

#endif
