/* mqbroker with the file hooks of faults.h, planned through the environment. Never installed. */
#include <stdlib.h>

#include "broker/broker.h"
#include "faults.h"

static int64_t number(const char *variable) {
    int64_t value = 0;
    const char *text = getenv(variable);
    CRK_ASSERT(text == NULL || slice_to_i64(slice_text(text), &value));
    return value;
}

int main(int argc, char **argv) {
    const char *home = getenv("FAULT_HOME");
    CRK_ASSERT(home != NULL);
    faults_install(home, &(struct fault_plan){.seed = (uint64_t)number("FAULT_SEED"),
                                              .die_at = number("FAULT_DIE_AT"),
                                              .fail_at = number("FAULT_FAIL_AT"),
                                              .fail_syncs_while = getenv("FAULT_FAIL_SYNCS_WHILE"),
                                              .cause = (int)number("FAULT_CAUSE"),
                                              .skip_log_syncs = number("FAULT_SKIP_LOG_SYNCS")});
    return daemon_main(&broker_daemon, argc, argv);
}
