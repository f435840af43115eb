/* priority.h: how a thread stands with the kernel's scheduler. Thread: acts on its caller. */
#ifndef CROCKET_COMMON_BASE_PRIORITY_H
#define CROCKET_COMMON_BASE_PRIORITY_H

/* Asks to run as soon as it wakes, instead of when another thread's time slice ends. Its share of
 * the processor stays the same, so nothing starves, and no privilege is needed. Has no effect
 * before Linux 6.12, where a sandbox forbids it, or under a policy that the operator chose. */
void priority_wake_promptly(void);

#endif
