/* base64.h: the encodings of RFC 4648. Both functions append to `out`. Thread: any. */
#ifndef CROCKET_COMMON_BASE_BASE64_H
#define CROCKET_COMMON_BASE_BASE64_H

#include "common/base/buf.h"

enum base64_alphabet { BASE64_STANDARD, BASE64_URL };

void base64_encode(struct buf *out, enum base64_alphabet alphabet, struct slice bytes);
/* Padding is optional. False if `text` is malformed. */
bool base64_decode(struct buf *out, enum base64_alphabet alphabet, struct slice text);

#endif
