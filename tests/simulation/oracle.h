/* oracle.h: the promises of a group, checked from what its members do and never from what they
 * believe. The first broken one is kept in `violation`. */
#ifndef CROCKET_TESTS_SIMULATION_ORACLE_H
#define CROCKET_TESTS_SIMULATION_ORACLE_H

#include "disk.h"

enum { OFFICES_MAX = 256 };

struct oracle {
    /* The one log that producers were promised and consumers have seen. */
    uint16_t records[RECORDS_MAX];
    int64_t confirmed_in[RECORDS_MAX]; /* The epoch. */
    int end;
    int64_t offices[OFFICES_MAX]; /* Epochs that have had a master. */
    int office_count;
    char violation[256];
};

void oracle_fail(struct oracle *o, const char *format, ...) CRK_PRINTF(2, 3);

static inline bool oracle_content(const struct oracle *o) {
    return o->violation[0] == '\0';
}

/* The member's record has become readable. At a master, its send is answered too. */
void oracle_sees_read(struct oracle *o, int member, const struct disk *d, int index, int64_t epoch);
void oracle_sees_office(struct oracle *o, int member, const struct disk *d, int64_t epoch);
/* The first record before `end` that the log should have and has not, or `end`. */
int oracle_first_missing(const struct oracle *o, const struct disk *d, int end);

#endif
