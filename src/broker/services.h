/* services.h: the broker's features, for the wiring and the request table alone. A feature never
 * includes this: it is given the few things that it needs. */
#ifndef CROCKET_BROKER_SERVICES_H
#define CROCKET_BROKER_SERVICES_H

struct services {
    struct commit_wait *commit_wait;
    struct topics *topics;
    struct groups *groups;
    struct registration *registration;
};

#endif
