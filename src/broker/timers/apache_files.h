/* apache_files.h: the files in which Apache RocketMQ 5 keeps its progress through the timer queue:
 * config/timercheck, timerlog/ and timerwheel. See docs/switching.md.
 * Thread: the one that starts and stops the broker. Its calls block. */
#ifndef CROCKET_BROKER_TIMERS_APACHE_FILES_H
#define CROCKET_BROKER_TIMERS_APACHE_FILES_H

#include "broker/timers/timers.h"

/* Takes over Apache's progress if it ran last. Call it before store_finish_import. */
int timers_import(struct store *store, const char *store_root, crk_error *err);

/* Any thread. The same from the start of an Apache master's timercheck. Adds no change if that is
 * blank, or covers no timer. */
void timers_mirror(struct store *store, struct slice check, struct meta_batch *changes);

/* Replaces the files with ones that name exactly the pending timers. For a stopped service, once
 * nothing else appends. After a failure the files are unusable, so Apache must be kept out. */
int timers_hand_back(struct timers *timers, struct store *store, const struct broker_config *config,
                     crk_error *err);

enum { TIMER_CHECK_USED_SIZE = 56 };

/* Any thread. Writes so many bytes, which are the start of config/timercheck. */
void timer_check_encode(uint8_t *check, struct timer_position position);

#endif
