#include "filtersrv/filtersrv.h"
#include "filtersrv/worker/channel.h"

int main(int argc, char **argv) {
    static const struct daemon daemon = {
        .name = "mqfiltersrv",
        .summary = "Runs filter scripts for the brokers of this machine.",
        .schema = &filtersrv_schema,
        .start = filtersrv_start,
        .stop = filtersrv_stop,
    };
    if (argc == 2 && strcmp(argv[0], CHANNEL_PROGRAM) == 0) return channel_serve(argv[1]);
    return daemon_main(&daemon, argc, argv);
}
