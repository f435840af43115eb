#include "common/base/utf8.h"

/* Well-formed sequences are those of table 3-7 in the Unicode standard. */
uint32_t utf8_take(struct slice *rest) {
    uint8_t lead = rest->data[0];
    *rest = slice_skip(*rest, 1);
    if (lead < 0x80) return lead;
    if (lead < 0xC2 || lead > 0xF4) return UTF8_REPLACEMENT;

    unsigned following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    uint8_t min = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t max = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    uint32_t code_point = lead & (0x3FU >> following);
    for (; following > 0; following--, min = 0x80, max = 0xBF) {
        if (rest->size == 0 || rest->data[0] < min || rest->data[0] > max) return UTF8_REPLACEMENT;
        code_point = code_point << 6 | (rest->data[0] & 0x3FU);
        *rest = slice_skip(*rest, 1);
    }
    return code_point;
}

uint8_t *utf8_put(uint8_t *to, uint32_t code_point) {
    static const uint8_t lead_marks[] = {0x00, 0xC0, 0xE0, 0xF0};
    unsigned following = code_point < 0x80      ? 0
                         : code_point < 0x800   ? 1
                         : code_point < 0x10000 ? 2
                                                : 3;
    *to++ = (uint8_t)(lead_marks[following] | code_point >> (6 * following));
    while (following-- > 0) *to++ = (uint8_t)(0x80 | (code_point >> (6 * following) & 0x3F));
    return to;
}
