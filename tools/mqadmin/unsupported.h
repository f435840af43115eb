/* unsupported.h: the commands of Apache's mqadmin that ours does not have. */
#ifndef CROCKET_MQADMIN_UNSUPPORTED_H
#define CROCKET_MQADMIN_UNSUPPORTED_H

/* Why not, or NULL if `name` is none of them. */
const char *unsupported_reason(const char *name);

#endif
