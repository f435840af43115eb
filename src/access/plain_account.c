#include <stdlib.h>

#include "access/plain.h"
#include "access/users_json.h"
#include "common/base/utf8.h"

/* By their ACCESS_PUB and ACCESS_SUB bits. */
static const char *const permission_words[] = {"DENY", "PUB", "SUB", "PUB|SUB"};

static int check_length(const char *key, struct slice value, crk_error *err) {
    if (value.size >= PLAIN_KEY_SIZE_MIN) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "an account needs %s, of at least %d characters", key,
                    PLAIN_KEY_SIZE_MIN);
}

int account_set_secret(struct user *account, struct slice secret, crk_error *err) {
    int status = check_length("secretKey", secret, err);
    return status == CRK_OK ? user_set_secret(account, secret, err) : status;
}

int account_create(struct slice key, struct slice secret, struct user **account, crk_error *err) {
    *account = NULL;
    int status = check_length("accessKey", key, err);
    if (status == CRK_OK) status = check_length("secretKey", secret, err);
    if (status == CRK_OK) status = user_create(key, secret, account, err);
    if (status == CRK_OK) (*account)->is_account = true;
    return status;
}

static int put_permission(struct user *account, struct entry *e, struct slice word,
                          crk_error *err) {
    word = slice_trim(word);
    if (slice_is(word, "SUB|PUB")) word = SLICE("PUB|SUB");
    for (unsigned bits = 1; bits < ARRAY_SIZE(permission_words); bits++)
        if (slice_is(word, permission_words[bits])) e->actions = bits;
    e->denies = e->actions == 0;
    if (e->denies) e->actions = ACTION_ALL;
    int status = user_put_entry(account, e, err);
    if (status != CRK_OK || !e->denies || slice_is(word, "DENY")) return status;
    return crk_fail(err, CRK_ENOTSUP, "a permission is DENY, PUB, SUB or PUB|SUB");
}

int account_set_default(struct user *account, enum access_resource type, struct slice word,
                        crk_error *err) {
    struct entry e = {.resource = {REACH_TYPE, type, SLICE("")}, .is_default = true};
    return put_permission(account, &e, word, err);
}

int account_add_permission(struct user *account, enum access_resource type, struct slice item,
                           crk_error *err) {
    struct slice name;
    if (!slice_split(&item, '=', &name) || slice_trim(name).size == 0 || item.size == 0)
        return crk_fail(err, CRK_EINVAL, "a permission is written like orders=PUB");
    struct entry e = {.resource = resource_named(type, slice_trim(name))};
    return put_permission(account, &e, item, err);
}

static const char *word_of(const struct entry *e) {
    return permission_words[e != NULL ? e->actions & (ACCESS_PUB | ACCESS_SUB) : 0];
}

static const char *default_word(const struct user *account, enum access_resource type) {
    return word_of(user_find_entry(account, &(struct resource){REACH_TYPE, type, SLICE("")}, true));
}

static void write_permissions(const struct user *account, enum access_resource type,
                              const char *key, struct json_writer *w) {
    json_begin_array(w, key);
    for (size_t i = 0; i < account->entry_count; i++) {
        const struct entry *e = &account->entries[i];
        if (e->is_default || e->resource.type != type) continue;
        char *item = mem_printf("%.*s=%s", SLICE_ARG(e->resource.name), word_of(e));
        json_add_text(w, NULL, item);
        free(item);
    }
    json_end_array(w);
}

static const char *whitelist_text(const struct user *account) {
    return account->whitelist.pattern_count > 0 ? account->whitelist.patterns[0] : "";
}

void account_write_json(const struct user *account, bool with_secret, struct json_writer *w) {
    json_add_text(w, "accessKey", account->name);
    if (with_secret) json_add_text(w, "secretKey", account->secret);
    json_add_text(w, "whiteRemoteAddress", whitelist_text(account));
    json_add_bool(w, "admin", account->is_super);
    json_add_text(w, "defaultTopicPerm", default_word(account, ACCESS_TOPIC));
    json_add_text(w, "defaultGroupPerm", default_word(account, ACCESS_GROUP));
    write_permissions(account, ACCESS_TOPIC, "topicPerms", w);
    write_permissions(account, ACCESS_GROUP, "groupPerms", w);
}

/* JSON's strings and lists are YAML too. Each call gives the writer for one value. */
static struct json_writer *line(struct json_writer *w, const char *key) {
    buf_printf(w->out, "\n%s: ", key);
    w->needs_comma = false;
    return w;
}

static void format_account(const struct user *account, struct json_writer *w) {
    json_add_text(line(w, "- accessKey"), NULL, account->name);
    json_add_text(line(w, "  secretKey"), NULL, account->secret);
    json_add_text(line(w, "  whiteRemoteAddress"), NULL, whitelist_text(account));
    json_add_bool(line(w, "  admin"), NULL, account->is_super);
    json_add_text(line(w, "  defaultTopicPerm"), NULL, default_word(account, ACCESS_TOPIC));
    json_add_text(line(w, "  defaultGroupPerm"), NULL, default_word(account, ACCESS_GROUP));
    write_permissions(account, ACCESS_TOPIC, NULL, line(w, "  topicPerms"));
    write_permissions(account, ACCESS_GROUP, NULL, line(w, "  groupPerms"));
}

static void format_rules(const struct rules *rules, struct buf *out) {
    struct json_writer w = {.out = out};
    buf_printf(out, "dataVersion:\n- counter: %jd\n  timestamp: %jd", (intmax_t)rules->version,
               (intmax_t)rules->changed_ms);
    addresses_write_json(&rules->whitelist, NULL, line(&w, "globalWhiteRemoteAddresses"));
    buf_add_text(out, "\naccounts:");
    struct user **accounts = rules_sorted(rules);
    for (struct user **account = accounts; *account != NULL; account++)
        format_account(*account, &w);
    buf_add_u8(out, '\n');
    free(accounts);
}

/* JSON leaves these as they are, but YAML refuses them or takes them for the end of a line. */
static bool needs_escape(uint32_t c) {
    return (c >= 0x7F && c <= 0x9F) || c == 0x2028 || c == 0x2029 || c == 0xFFFE || c == 0xFFFF;
}

void plain_format(const struct rules *rules, struct buf *out) {
    struct buf text = {0};
    format_rules(rules, &text);
    for (struct slice rest = buf_slice(&text); rest.size > 0;) {
        const uint8_t *begin = rest.data;
        uint32_t c = utf8_take(&rest);
        if (needs_escape(c))
            buf_printf(out, "\\u%04X", c);
        else
            buf_add(out, slice_of(begin, (size_t)(rest.data - begin)));
    }
    access_wipe(&text);
}
