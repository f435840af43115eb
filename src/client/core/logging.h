/* logging.h: where the library's log goes: to the program's callback, or to standard error.
 * Thread: any. */
#ifndef CROCKET_CLIENT_CORE_LOGGING_H
#define CROCKET_CLIENT_CORE_LOGGING_H

/* Sets the default, unless crk_set_log came first. Call it before anything can log. */
void logging_start(void);

#endif
