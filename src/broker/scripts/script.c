#include "broker/scripts/script.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/base/utf8.h"
#include "common/protocol/script_wire.h"

int script_check_name(struct slice name, crk_error *err) {
    bool good = name.size > 0 && name.size <= SCRIPT_NAME_MAX;
    for (size_t i = 0; i < name.size && good; i++)
        good = isalnum(name.data[i]) || name.data[i] == '_' || name.data[i] == '-';
    if (good) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "a script's name is 1 to %d letters, digits, '_' or '-'",
                    SCRIPT_NAME_MAX);
}

/* Sources are kept in JSON, which would alter any other bytes. */
int script_check_source(struct slice source, crk_error *err) {
    if (source.size == 0 || source.size > SCRIPT_SOURCE_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "the source has %zu bytes; a script has 1 to %d",
                        source.size, SCRIPT_SOURCE_SIZE_MAX);
    for (struct slice rest = source; rest.size > 0;) {
        struct slice at = rest;
        if (utf8_take(&rest) == UTF8_REPLACEMENT && !slice_starts_with(at, SLICE("\xEF\xBF\xBD")))
            return crk_fail(err, CRK_EINVAL, "the source is not UTF-8 text at byte %zu",
                            source.size - at.size);
    }
    return CRK_OK;
}

struct script *script_create(struct slice name, struct slice source, int64_t updated_ms) {
    struct script *script = mem_alloc(sizeof *script + name.size + source.size);
    script->name = name;
    script->source = source;
    script->updated_ms = updated_ms;
    script->refs = 1;
    uint8_t *room = script->text;
    slice_relocate(&script->name, &room);
    slice_relocate(&script->source, &room);
    return script;
}

struct script *script_ref(struct script *script) {
    script->refs++;
    return script;
}

void script_unref(struct script *script) {
    if (script != NULL && --script->refs == 0) free(script);
}

/* Fibonacci hashing. */
static size_t slot_of(int64_t log_offset) {
    return ((uint64_t)log_offset * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - SCRIPT_VERDICT_BITS);
}

/* A slot is one word, so it needs no lock: the offset plus one, and then the verdict's bit. */
static uint64_t slot_value(int64_t log_offset, bool matches) {
    return ((uint64_t)log_offset + 1) << 1 | matches;
}

enum sql_result script_verdict(const struct script *script, int64_t log_offset) {
    uint64_t kept = script->verdicts[slot_of(log_offset)];
    if (kept == slot_value(log_offset, true)) return SQL_TRUE;
    return kept == slot_value(log_offset, false) ? SQL_FALSE : SQL_PENDING;
}

void script_keep_verdict(struct script *script, int64_t log_offset, bool matches) {
    script->verdicts[slot_of(log_offset)] = slot_value(log_offset, matches);
}
