/* disk.h: a model of what is durable, after the promises of POSIX and no more.
 * - A file's data and size are durable once it is synced, and its name once its directory is.
 * - Until then each sector holds any one of the contents that it has had, and each creation, rename
 *   and removal has or has not happened, whatever became of the others.
 * - A failed sync leaves its sectors readable but clean: only a new write gets them to the disk.
 * Thread: one, in a process without file hooks. */
#ifndef CROCKET_TESTS_CRASH_DISK_H
#define CROCKET_TESTS_CRASH_DISK_H

#include <stdint.h>

/* Replaces HOME/disk with one of the states that a power cut at the end of the journal could
 * leave, as the next boot sees it, and starts a new journal. */
void disk_cut_power(const char *home, uint64_t seed);

#endif
