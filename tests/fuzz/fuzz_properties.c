/* A properties file gives entries without NULs, in order, and each can be written and read back. */
#include "common/base/config_file.h"
#include "fuzz.h"

struct expected {
    const struct config_entry *entry;
    size_t count;
};

static int compare_entry(void *context, const struct config_entry *entry, crk_error *err) {
    (void)err;
    struct expected *expected = context;
    CRK_ASSERT(slice_equal(entry->key, expected->entry->key));
    CRK_ASSERT(slice_equal(entry->value, expected->entry->value));
    expected->count++;
    return CRK_OK;
}

static int check_entry(void *context, const struct config_entry *entry, crk_error *err) {
    size_t *line = context;
    CRK_ASSERT(entry->line > *line);
    *line = entry->line;
    CRK_ASSERT(memchr(entry->key.data, '\0', entry->key.size) == NULL);
    CRK_ASSERT(memchr(entry->value.data, '\0', entry->value.size) == NULL);

    struct buf out = {0};
    struct expected expected = {entry, 0};
    buf_add_u8(&out, '\n'); /* So that no key is taken for UTF-16's mark. */
    config_file_add(&out, entry->key, entry->value);
    CRK_ASSERT(config_file_parse(buf_slice(&out), "again", compare_entry, &expected, err) ==
               CRK_OK);
    CRK_ASSERT(expected.count == 1);
    buf_free(&out);
    return CRK_OK;
}

void fuzz_one(struct slice input) {
    size_t line = 0;
    crk_error err;
    if (!fuzz_ok(config_file_parse(input, "broker.conf", check_entry, &line, &err), &err))
        CRK_ASSERT(slice_starts_with(slice_text(err.message), SLICE("broker.conf:")));
}

void fuzz_seeds(void) {
    fuzz_seed(SLICE("# A broker\nbrokerName = broker-a\r\nlistenPort:10911\n! off\nflag\n"));
    fuzz_seed(
        SLICE("\xEF\xBB\xBFnamesrvAddr=a:1;\\\n   b:2\nk\\ e\\=y \\u00e9\\ud83d\\ude00\\t\n"));
    fuzz_seed(SLICE("\xFF\xFEk\0=\0\x3D\xD8\x00\xDE\n\0"));
    fuzz_seed(SLICE("\xFE\xFF\0k\0=\0v"));
}
