/* scrape_connections.c: the members of producer and consumer groups, by what they are. */
#include "broker/clients/census.h"
#include "broker/metrics/scrape.h"
#include "broker/metrics/sheet.h"

/* From 4.0.0 on, Apache numbers every digit's release, each after its snapshot. */
enum { VERSION_4_0_0_SNAPSHOT = 212, VERSION_6_0_0_SNAPSHOT = 612 };

static const char *const modes[CONSUME_TYPE_COUNT] = {
    [CONSUME_ACTIVELY] = "pull", [CONSUME_PASSIVELY] = "push", [CONSUME_POP] = "pop"};

static void label_version(struct buf *labels, int32_t version) {
    if (version < VERSION_4_0_0_SNAPSHOT || version >= VERSION_6_0_0_SNAPSHOT) {
        label_add(labels, "version", SLICE("other"));
        return;
    }
    int32_t digits = 400 + (version - VERSION_4_0_0_SNAPSHOT) / 2;
    buf_printf(labels, ",version=\"v%d_%d_%d%s\"", digits / 100, digits / 10 % 10, digits % 10,
               version % 2 == 0 ? "_snapshot" : "");
}

static void count_member(void *context, const struct member *member) {
    struct sheet *sheet = (struct sheet *)context + member->group->role;
    if (member->group->role == ROLE_CONSUMER) {
        struct slice group = slice_text(member->group->name);
        label_add(&sheet->labels, "consume_mode", slice_text(modes[member->style.type]));
        label_add(&sheet->labels, "consumer_group", group);
        label_add_flag(&sheet->labels, "is_system", is_system_group(group));
    }
    label_add_lowered(&sheet->labels, "language", language_name(member->link.language));
    buf_add_text(&sheet->labels, PROTOCOL_LABEL);
    label_version(&sheet->labels, member->link.version);
    ++*(int64_t *)sheet_row(sheet);
}

static void write_and_free(struct exposition *e, const char *name, const char *help,
                           struct sheet *sheet) {
    exposition_begin(e, name, "gauge", help);
    TABLE_FOR_EACH (row, &sheet->rows) exposition_sample(e, row->key, *(int64_t *)row->value);
    sheet_free(sheet);
}

void scrape_connections(const struct monitored *broker, struct exposition *e) {
    struct sheet sheets[ROLE_COUNT] = {{.row_size = sizeof(int64_t)},
                                       {.row_size = sizeof(int64_t)}};
    clients_for_each(broker->clients, count_member, sheets);
    write_and_free(e, "rocketmq_producer_connections", "Members of producer groups.",
                   &sheets[ROLE_PRODUCER]);
    write_and_free(e, "rocketmq_consumer_connections", "Members of consumer groups.",
                   &sheets[ROLE_CONSUMER]);
}
