#include <yaml.h>

#include "access/plain.h"
#include "common/base/log.h"

/* No message quotes the file, apart from an address: a slip can put a secret anywhere. */
struct reader {
    yaml_document_t document;
    const char *name;
    size_t line; /* Of what was looked at last, from 0. */
    crk_error *err;
};

static yaml_node_t *node_at(struct reader *r, int index) {
    return yaml_document_get_node(&r->document, index);
}

static struct slice text_of(const yaml_node_t *node) {
    if (node == NULL || node->type != YAML_SCALAR_NODE) return SLICE_NONE;
    return slice_of(node->data.scalar.value, node->data.scalar.length);
}

static bool is_null(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (text_of(node).size == 0 || settings_find_choice(SLICE("~|null"), text_of(node)) >= 0);
}

static int expect(struct reader *r, const yaml_node_t *node, yaml_node_type_t type,
                  const char *what) {
    r->line = node->start_mark.line;
    if (node->type == type) return CRK_OK;
    return crk_fail(r->err, CRK_EINVAL, "%s must be %s", what,
                    type == YAML_SCALAR_NODE     ? "a single value"
                    : type == YAML_SEQUENCE_NODE ? "a list"
                                                 : "made of \"key: value\" lines");
}

/* NULL if absent or null. A mapping's own key comes before one merged in with "<<". */
static yaml_node_t *member(struct reader *r, const yaml_node_t *map, const char *key) {
    for (int depth = 0; depth < PLAIN_DEPTH_MAX && map != NULL; depth++) {
        if (map->type != YAML_MAPPING_NODE) break;
        yaml_node_t *found = NULL, *merged = NULL;
        for (yaml_node_pair_t *p = map->data.mapping.pairs.start; p < map->data.mapping.pairs.top;
             p++) {
            if (slice_is(text_of(node_at(r, p->key)), key)) found = node_at(r, p->value);
            if (slice_is(text_of(node_at(r, p->key)), "<<")) merged = node_at(r, p->value);
        }
        if (found != NULL) return is_null(found) ? NULL : found;
        map = merged;
    }
    return NULL;
}

static void warn(const struct reader *r, const char *text, const char *outcome) {
    log_limited(LOG_LEVEL_WARN, "%s:%zu: %s; %s", r->name, r->line + 1, text, outcome);
}

/* `known` are separated by '|'. A key given twice is nearly always a lost "-" between accounts. */
static int check_keys(struct reader *r, const yaml_node_t *map, const char *known,
                      const char *what) {
    int status = expect(r, map, YAML_MAPPING_NODE, what);
    if (status != CRK_OK) return status;
    unsigned seen = 0;
    for (yaml_node_pair_t *p = map->data.mapping.pairs.start; p < map->data.mapping.pairs.top;
         p++) {
        struct slice key = text_of(node_at(r, p->key)), rest = slice_text(known), name;
        unsigned bit = 1;
        bool found = false;
        while (!found && slice_split(&rest, '|', &name))
            if (!(found = slice_equal(name, key))) bit <<= 1;
        r->line = node_at(r, p->key)->start_mark.line;
        if (!found)
            warn(r, "unknown key", "it is ignored");
        else if ((seen & bit) != 0)
            return crk_fail(r->err, CRK_EINVAL, "%.*s is given twice", SLICE_ARG(key));
        else if (slice_is(key, "<<"))
            status = expect(r, node_at(r, p->value), YAML_MAPPING_NODE, "what << merges");
        if (status != CRK_OK) return status;
        seen |= found ? bit : 0;
    }
    return CRK_OK;
}

static int scalar(struct reader *r, const yaml_node_t *map, const char *key, struct slice *text) {
    const yaml_node_t *node = member(r, map, key);
    *text = text_of(node);
    return node != NULL ? expect(r, node, YAML_SCALAR_NODE, key) : CRK_OK;
}

typedef int item_reader(struct reader *r, const yaml_node_t *item, void *into);

static int each(struct reader *r, const yaml_node_t *map, const char *key, item_reader *read,
                void *into) {
    const yaml_node_t *list = member(r, map, key);
    if (list == NULL) return CRK_OK;
    int status = expect(r, list, YAML_SEQUENCE_NODE, key);
    if (status != CRK_OK) return status;
    for (yaml_node_item_t *i = list->data.sequence.items.start;
         status == CRK_OK && i < list->data.sequence.items.top; i++) {
        const yaml_node_t *item = node_at(r, *i);
        r->line = item->start_mark.line;
        if (!is_null(item)) status = read(r, item, into);
    }
    return status;
}

static int tolerate_word(struct reader *r, int status) {
    if (status != CRK_ENOTSUP) return status;
    warn(r, r->err->message, "this one counts as DENY");
    return CRK_OK;
}

static int read_topic(struct reader *r, const yaml_node_t *item, void *account) {
    return tolerate_word(r, account_add_permission(account, ACCESS_TOPIC, text_of(item), r->err));
}

static int read_group(struct reader *r, const yaml_node_t *item, void *account) {
    return tolerate_word(r, account_add_permission(account, ACCESS_GROUP, text_of(item), r->err));
}

static int read_default(struct reader *r, const yaml_node_t *map, const char *key,
                        enum access_resource type, struct user *account) {
    struct slice word;
    int status = scalar(r, map, key, &word);
    if (status != CRK_OK || word.size == 0) return status;
    return tolerate_word(r, account_set_default(account, type, word, r->err));
}

static int read_admin(struct reader *r, const yaml_node_t *map, struct user *account) {
    struct slice word;
    int status = scalar(r, map, "admin", &word);
    if (status != CRK_OK || word.size == 0) return status;
    int index = settings_find_choice(SLICE("false|true|no|yes|off|on|0|1"), word);
    account->is_super = index % 2 == 1;
    return index >= 0 ? CRK_OK : crk_fail(r->err, CRK_EINVAL, "admin must be true or false");
}

static int read_rights(struct reader *r, const yaml_node_t *map, struct user *account) {
    struct slice pattern;
    int status = scalar(r, map, "whiteRemoteAddress", &pattern);
    if (status == CRK_OK) status = addresses_add(&account->whitelist, pattern, r->err);
    if (status == CRK_OK) status = read_admin(r, map, account);
    if (status == CRK_OK) status = read_default(r, map, "defaultTopicPerm", ACCESS_TOPIC, account);
    if (status == CRK_OK) status = read_default(r, map, "defaultGroupPerm", ACCESS_GROUP, account);
    if (status == CRK_OK) status = each(r, map, "groupPerms", read_group, account);
    return status == CRK_OK ? each(r, map, "topicPerms", read_topic, account) : status;
}

static int read_account(struct reader *r, const yaml_node_t *map, void *rules) {
    struct slice key, secret;
    struct user *account = NULL;
    int status = check_keys(r, map,
                            "accessKey|secretKey|whiteRemoteAddress|admin|defaultTopicPerm|"
                            "defaultGroupPerm|topicPerms|groupPerms|<<",
                            "an account");
    if (status == CRK_OK) status = scalar(r, map, "accessKey", &key);
    if (status == CRK_OK) status = scalar(r, map, "secretKey", &secret);
    if (status == CRK_OK) status = account_create(key, secret, &account, r->err);
    if (status == CRK_OK) status = read_rights(r, map, account);
    if (status == CRK_OK) {
        r->line = map->start_mark.line;
        if (rules_find(rules, key) == NULL) return rules_put(rules, account, r->err);
        warn(r, "this accessKey was given before", "the first one counts");
    }
    user_release(account);
    return status;
}

static int read_address(struct reader *r, const yaml_node_t *item, void *set) {
    int status = expect(r, item, YAML_SCALAR_NODE, "an address");
    return status == CRK_OK ? addresses_add(set, text_of(item), r->err) : status;
}

static int read_version(struct reader *r, const yaml_node_t *item, void *into) {
    struct rules *rules = into;
    int64_t value;
    if (slice_to_i64(text_of(member(r, item, "counter")), &value) && value < INT64_MAX)
        rules->version = value;
    if (slice_to_i64(text_of(member(r, item, "timestamp")), &value)) rules->changed_ms = value;
    return CRK_OK;
}

static int read_document(struct reader *r, struct rules *rules) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->document);
    if (root == NULL || is_null(root)) return crk_fail(r->err, CRK_ENOTFOUND, "the file is empty");
    int status =
        check_keys(r, root, "globalWhiteRemoteAddresses|accounts|dataVersion|<<", "the file");
    if (status == CRK_OK)
        status = each(r, root, "globalWhiteRemoteAddresses", read_address, &rules->whitelist);
    if (status == CRK_OK) status = each(r, root, "accounts", read_account, rules);
    return status == CRK_OK ? each(r, root, "dataVersion", read_version, rules) : status;
}

static void parser_open(yaml_parser_t *parser, struct slice text) {
    int made = yaml_parser_initialize(parser);
    CRK_ASSERT(made);
    yaml_parser_set_input_string(parser, text.size > 0 ? text.data : (const uint8_t *)"",
                                 text.size);
}

static void parser_close(yaml_parser_t *p) {
    explicit_bzero(p->raw_buffer.start, (size_t)(p->raw_buffer.end - p->raw_buffer.start));
    explicit_bzero(p->buffer.start, (size_t)(p->buffer.end - p->buffer.start));
    yaml_parser_delete(p);
}

static int parser_fail(struct reader *r, const yaml_parser_t *parser, struct slice text) {
    r->line = parser->problem_mark.line;
    if (parser->error == YAML_READER_ERROR) /* Which knows only the byte. */
        for (size_t i = 0; i < MIN(parser->problem_offset, text.size); i++)
            r->line += text.data[i] == '\n';
    return crk_fail(r->err, CRK_EINVAL, "not valid YAML: %s",
                    parser->problem != NULL ? parser->problem : "out of memory");
}

/* Goes through the text once before any tree is built. */
static int check_size(struct reader *r, struct slice text) {
    yaml_parser_t parser;
    parser_open(&parser, text);
    int depth = 0, aliases = 0, nodes = 0, documents = 0, status = CRK_OK;
    for (yaml_event_type_t type = YAML_NO_EVENT; status == CRK_OK && type != YAML_STREAM_END_EVENT;
         nodes++) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            status = parser_fail(r, &parser, text);
            break;
        }
        type = event.type;
        r->line = event.start_mark.line;
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        aliases += type == YAML_ALIAS_EVENT;
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (type == YAML_SCALAR_EVENT)
            explicit_bzero(event.data.scalar.value, event.data.scalar.length);
        yaml_event_delete(&event);
        if (depth > PLAIN_DEPTH_MAX || aliases > PLAIN_ALIASES_MAX || nodes > PLAIN_NODES_MAX ||
            documents > 1)
            status = crk_fail(r->err, CRK_ELIMIT,
                              "the limits are one document, %d levels, %d aliases and %d values",
                              PLAIN_DEPTH_MAX, PLAIN_ALIASES_MAX, PLAIN_NODES_MAX);
    }
    parser_close(&parser);
    return status;
}

static int load_and_read(struct reader *r, struct slice text, struct rules *rules) {
    yaml_parser_t parser;
    parser_open(&parser, text);
    int status = yaml_parser_load(&parser, &r->document) ? CRK_OK : parser_fail(r, &parser, text);
    parser_close(&parser);
    if (status != CRK_OK) return status;
    status = read_document(r, rules);
    for (yaml_node_t *n = r->document.nodes.start; n < r->document.nodes.top; n++)
        if (n->type == YAML_SCALAR_NODE)
            explicit_bzero(n->data.scalar.value, n->data.scalar.length);
    yaml_document_delete(&r->document);
    return status;
}

int plain_parse(struct slice text, const char *name, struct rules *rules, crk_error *err) {
    struct reader r = {.name = name, .err = err};
    int status = check_size(&r, text);
    if (status == CRK_OK) status = load_and_read(&r, text, rules);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "%s:%zu", name, r.line + 1);
}
