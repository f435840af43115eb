#include "namesrv/namesrv.h"

int main(int argc, char **argv) {
    static const struct daemon daemon = {
        .name = "mqnamesrv",
        .summary = "Tells RocketMQ clients which brokers serve each topic.",
        .schema = &namesrv_schema,
        .start = namesrv_start,
        .stop = namesrv_stop,
    };
    return daemon_main(&daemon, argc, argv);
}
