/* frame_json.h: the JSON form of a frame's header. Only frame.c needs it. */
#ifndef CROCKET_COMMON_PROTOCOL_FRAME_JSON_H
#define CROCKET_COMMON_PROTOCOL_FRAME_JSON_H

#include "common/protocol/frame.h"

/* Sets the members of `f` that the header names, undoing escapes in place. */
int frame_json_parse(uint8_t *header, size_t size, struct frame *f, crk_error *err);

#endif
