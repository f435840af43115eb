/* clock.h: the two clocks. Intervals and deadlines use the monotonic one; the wall clock is only
 * for times that are stored or shown. */
#ifndef CROCKET_COMMON_BASE_CLOCK_H
#define CROCKET_COMMON_BASE_CLOCK_H

#include <stdint.h>

uint64_t clock_monotonic_ns(void);
uint64_t clock_monotonic_ms(void);
int64_t clock_wall_ms(void);

#endif
