#include "broker/broker.h"

int main(int argc, char **argv) {
    return daemon_main(&broker_daemon, argc, argv);
}
