#include "broker/failover/election.h"

#ifdef CROCKET_HAVE_RAFT

int election_check_available(crk_error *err) {
    (void)err;
    return CRK_OK;
}

#endif
