/* options.h: mqbench's command line. */
#ifndef CROCKET_MQBENCH_OPTIONS_H
#define CROCKET_MQBENCH_OPTIONS_H

#include "admin/login.h"

enum command { COMMAND_PRODUCE, COMMAND_CONSUME, COMMAND_HELP, COMMAND_VERSION };

struct options {
    enum command command;
    const char *name_servers, *topic, *group;
    int64_t connections, in_flight, body_size;
    int64_t rate;               /* Messages a second; 0 for a closed loop. */
    int64_t count, duration_ms; /* 0 for no bound. */
    int64_t timeout_ms;
    int64_t delay_ms;       /* 0 unless the sends are timers. */
    int64_t marked_percent; /* 0 if the sends have no such property. */
    const char *sql;        /* NULL to consume everything. */
    int64_t broker_id;      /* 0 unless a slave is to be read. */
    bool json, timers, follow;
    struct login_flags login;
};

extern const char options_help[];

int options_parse(int argc, char **argv, struct options *o, crk_error *err);

#endif
