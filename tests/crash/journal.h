/* journal.h: a record of every change to the files under HOME/disk, kept in HOME/journal. It spans
 * processes, since what a killed one left unsynced is still at risk during the next.
 * Thread: one at a time. */
#ifndef CROCKET_TESTS_CRASH_JOURNAL_H
#define CROCKET_TESTS_CRASH_JOURNAL_H

#include "common/base/file.h"

/* Ends the process, with the message of `err`, unless `status` is CRK_OK. */
void require_ok(int status, const crk_error *err);

/* Starts a new journal, in which the files as they are now are durable. Makes HOME/disk if need
 * be. The calling process has no file hooks. */
void journal_reset(const char *home);

/* Carries on with the journal, until the process ends. */
void journal_open(const char *home);
bool journal_covers(const char *path);
/* `failed` is for syncs; other calls that fail have changed nothing, and are not added. */
void journal_put(const struct file_call *call, bool failed);

/* Takes the next call from a journal's bytes. Its paths are relative to HOME/disk. */
bool journal_next(struct slice *rest, struct file_call *call, bool *failed);

#endif
