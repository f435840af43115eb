#include "common/protocol/names.h"

enum { SHOWN_NAME_MAX = 160 }; /* Leaves room in an error for the rule. */

static bool is_name_byte(uint8_t c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '%' || c == '|';
}

/* `exempt` is the one byte of the name that may be anything, or NULL. */
static int check(const char *kind, struct slice name, size_t size_max, const uint8_t *exempt,
                 crk_error *err) {
    struct slice shown = slice_of(name.data, MIN(name.size, (size_t)SHOWN_NAME_MAX));
    if (name.size == 0) return crk_fail(err, CRK_EINVAL, "the %s name is empty", kind);
    if (name.size > size_max)
        return crk_fail(err, CRK_EINVAL, "%s \"%.*s\" is %zu bytes long; the limit is %zu", kind,
                        SLICE_ARG(shown), name.size, size_max);
    for (size_t i = 0; i < name.size; i++)
        if (!is_name_byte(name.data[i]) && &name.data[i] != exempt)
            return crk_fail(err, CRK_EINVAL,
                            "%s \"%.*s\" contains illegal characters, allowing only "
                            "^[%%|a-zA-Z0-9_-]+$",
                            kind, SLICE_ARG(shown));
    return CRK_OK;
}

int name_check_topic(struct slice topic, crk_error *err) {
    bool retry = slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX));
    /* A POP retry topic may be %RETRY%group+topic. */
    const uint8_t *plus = retry ? memchr(topic.data, '+', topic.size) : NULL;
    bool derived = retry || slice_starts_with(topic, SLICE(DLQ_TOPIC_PREFIX));
    return check("topic", topic, derived ? RETRY_TOPIC_NAME_MAX : TOPIC_NAME_MAX, plus, err);
}

int name_check_group(struct slice group, crk_error *err) {
    return check("group", group, GROUP_NAME_MAX, NULL, err);
}
