#include "access/addresses.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum { PATTERN_SHOWN_MAX = 80, V4_PARTS = 4, V6_PARTS = 8 };

/* Bounds on each part by itself: a byte of IPv4, or two bytes of IPv6. */
struct address_range {
    uint8_t low[16], high[16];
    bool v6;
};

static bool has(struct slice text, char c) {
    return text.size > 0 && memchr(text.data, c, text.size) != NULL;
}

static bool parse_literal(struct slice text, bool v6, uint8_t ip[16]) {
    char *copy = slice_dup(text);
    bool ok = !has(text, '\0') && inet_pton(v6 ? AF_INET6 : AF_INET, copy, ip) == 1;
    free(copy);
    return ok;
}

static bool parse_block(struct slice text, struct address_range *r) {
    struct slice address;
    int64_t bits, width = r->v6 ? 128 : 32;
    slice_split(&text, '/', &address);
    if (!slice_to_i64(text, &bits) || bits < 0 || bits > width) return false;
    if (!parse_literal(address, r->v6, r->low)) return false;
    memcpy(r->high, r->low, sizeof r->high);
    for (; bits < width; bits++) {
        uint8_t bit = (uint8_t)(0x80 >> bits % 8);
        r->low[bits / 8] &= (uint8_t)~bit;
        r->high[bits / 8] |= bit;
    }
    return true;
}

/* Spells the lowest or highest address of a pattern, and parses that. */
static bool parse_bound(struct slice text, bool v6, bool highest, uint8_t ip[16]) {
    uint8_t separator = v6 ? ':' : '.';
    const char *star = !highest ? "0" : v6 ? "ffff" : "255";
    bool open_ended = text.data[text.size - 1] == '*';
    bool ends_bare = text.data[text.size - 1] == separator;
    struct buf spelt = {0};
    size_t count = 0;
    for (struct slice part, first; slice_split(&text, (char)separator, &part); count++) {
        if (count > 0) buf_add_u8(&spelt, separator);
        if (count > 0 && part.size == 0) open_ended = false; /* "::" fills the address. */
        if (has(part, '-') && slice_split(&part, '-', &first)) {
            if (first.size == 0 || part.size == 0) buf_add_u8(&spelt, '-');
            if (!highest) part = first;
        }
        buf_add(&spelt, slice_is(part, "*") ? slice_text(star) : part);
    }
    if (ends_bare) buf_add_u8(&spelt, separator);
    for (; open_ended && count < (v6 ? V6_PARTS : V4_PARTS); count++)
        buf_printf(&spelt, "%c%s", separator, star);
    bool ok = parse_literal(buf_slice(&spelt), v6, ip);
    buf_free(&spelt);
    return ok;
}

static bool range_holds(const struct address_range *r, const uint8_t *ip) {
    size_t step = r->v6 ? 2 : 1, size = r->v6 ? 16 : 4;
    for (size_t i = 0; i < size; i += step)
        if (memcmp(ip + i, r->low + i, step) < 0 || memcmp(ip + i, r->high + i, step) > 0)
            return false;
    return true;
}

static bool add_range(struct addresses *set, struct slice text) {
    struct address_range r = {.v6 = has(text, ':')};
    if (text.size == 0 || set->range_count == ADDRESS_RANGES_MAX) return false;
    bool ok = has(text, '/')
                  ? parse_block(text, &r)
                  : parse_bound(text, r.v6, false, r.low) && parse_bound(text, r.v6, true, r.high);
    if (!ok || !range_holds(&r, r.low)) return false;
    set->ranges = mem_resize(set->ranges, set->range_count + 1, sizeof r);
    set->ranges[set->range_count++] = r;
    return true;
}

static bool add_ranges(struct addresses *set, struct slice list) {
    if (slice_is(list, "*") || slice_is(list, "*.*.*.*") || slice_is(list, "*:*:*:*:*:*:*:*"))
        return add_range(set, SLICE("0.0.0.0/0")) && add_range(set, SLICE("::/0"));
    struct slice head = SLICE("");
    if (list.data[list.size - 1] == '}') {
        list.size--;
        if (!slice_split(&list, '{', &head) || list.size == 0) return false;
    }
    struct buf text = {0};
    bool ok = true;
    for (struct slice item; ok && slice_split(&list, ',', &item); text.size = 0) {
        buf_add(&text, head);
        buf_add(&text, slice_trim(item));
        ok = add_range(set, buf_slice(&text));
    }
    buf_free(&text);
    return ok;
}

int addresses_add(struct addresses *set, struct slice pattern, crk_error *err) {
    pattern = slice_trim(pattern);
    if (pattern.size == 0) return CRK_OK;
    if (!add_ranges(set, pattern)) {
        if (set->range_count == ADDRESS_RANGES_MAX)
            return crk_fail(err, CRK_EINVAL, "a list is limited to %d addresses",
                            ADDRESS_RANGES_MAX);
        pattern.size = MIN(pattern.size, (size_t)PATTERN_SHOWN_MAX);
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not an address or a pattern of addresses",
                        SLICE_ARG(pattern));
    }
    set->patterns = mem_resize(set->patterns, set->pattern_count + 1, sizeof(char *));
    set->patterns[set->pattern_count++] = slice_dup(pattern);
    return CRK_OK;
}

bool addresses_contain(const struct addresses *set, const struct host *host) {
    for (size_t i = 0; i < set->range_count; i++)
        if (set->ranges[i].v6 == host->v6 && range_holds(&set->ranges[i], host->ip)) return true;
    return false;
}

void addresses_copy(struct addresses *empty, const struct addresses *from) {
    for (size_t i = 0; i < from->pattern_count; i++) {
        int status = addresses_add(empty, slice_text(from->patterns[i]), &(crk_error){0});
        CRK_ASSERT(status == CRK_OK);
    }
}

void addresses_free(struct addresses *set) {
    for (size_t i = 0; i < set->pattern_count; i++) free(set->patterns[i]);
    free(set->patterns);
    free(set->ranges);
    *set = (struct addresses){0};
}
