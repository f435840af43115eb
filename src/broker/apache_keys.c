#include "broker/apache_keys.h"

const struct foreign_keys broker_apache_keys[] = {
    {FOREIGN_UNSAFE, "replication", "brokerRole=ASYNC_MASTER brokerId=0"},
    {0},
};
