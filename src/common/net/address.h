/* address.h: "host:port" as users and peers write it. A host is a name, an IPv4 address, or an IPv6
 * address with or without brackets (without, the port follows the last colon, as in Java). */
#ifndef CROCKET_COMMON_NET_ADDRESS_H
#define CROCKET_COMMON_NET_ADDRESS_H

#include "common/protocol/record.h"

enum {
    HOST_NAME_SIZE = 256, /* With the NUL, like the next. */
    ADDRESS_TEXT_SIZE = 264,
    ADDRESS_LIST_MAX = 64,
};

struct address {
    char host[HOST_NAME_SIZE]; /* Without brackets. */
    uint16_t port;
};

int address_parse(struct slice text, struct address *address, crk_error *err);
/* A host alone, leaving the port for the caller to set. */
int address_parse_host(struct slice text, struct address *address, crk_error *err);
int address_check_host(struct slice text, crk_error *err);
/* Addresses separated by semicolons, as in namesrvAddr. The caller frees `*addresses`. */
int address_parse_list(struct slice text, struct address **addresses, size_t *count,
                       crk_error *err);
/* In the form that stock clients can dial. Returns `text`. */
const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

bool host_from_literal(const struct address *address, struct host *host); /* False for a name. */
/* Prefers IPv4, as Java does. May block, so never on a loop. */
int host_resolve(const struct address *address, struct host *host, crk_error *err);
const char *host_format(const struct host *host, char text[ADDRESS_TEXT_SIZE]);
/* This machine's likeliest address for others to dial, or loopback if it has no other. */
void host_guess_local(char text[HOST_NAME_SIZE]);

#endif
