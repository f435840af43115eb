#include <stdlib.h>
#include <sys/stat.h>

#include "access/plain.h"
#include "access/private_file.h"

enum { FOLDER_DEPTH_MAX = 8 };

struct search {
    struct plain_files *files;
    const char *folder;
    int depth;
};

static int add_path(struct plain_files *files, const char *path, crk_error *err) {
    if (files->count == PLAIN_FILES_MAX)
        return crk_fail(err, CRK_ELIMIT, "there are more than %d ACL files", PLAIN_FILES_MAX);
    files->paths[files->count++] = mem_strdup(path);
    return CRK_OK;
}

static bool is_yaml(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot != NULL && (strcmp(dot, ".yml") == 0 || strcmp(dot, ".yaml") == 0);
}

static int visit(void *context, const char *name, crk_error *err) {
    const struct search *s = context;
    /* Editors and mounted volumes keep hidden copies, and tools.yml is mqadmin's own login. */
    if (name[0] == '.' || strcmp(name, "tools.yml") == 0) return CRK_OK;
    char *path = mem_printf("%s/%s", s->folder, name);
    struct search inner = {s->files, path, s->depth + 1};
    struct stat facts;
    int status = CRK_OK;
    if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        status = is_yaml(name) ? add_path(s->files, path, err) : CRK_OK;
    else if (inner.depth > FOLDER_DEPTH_MAX)
        status = crk_fail(err, CRK_ELIMIT, "%s is over %d folders deep", path, FOLDER_DEPTH_MAX);
    else
        status = file_list(path, visit, &inner, err);
    free(path);
    return status;
}

int plain_files_find(const struct access_config *config, struct plain_files *files,
                     crk_error *err) {
    *files = (struct plain_files){0};
    if (config->acl_file[0] != '\0') return add_path(files, config->acl_file, err);
    const char *home = getenv("ROCKETMQ_HOME");
    if (home == NULL || home[0] == '\0')
        return crk_fail(err, CRK_EINVAL, "to find plain_acl.yml, set aclFile or ROCKETMQ_HOME");
    char *folder = mem_printf("%s/conf/acl", home);
    char *usual = mem_printf("%s/conf/plain_acl.yml", home);
    int status = file_list(folder, visit, &(struct search){files, folder, 0}, err);
    if (status == CRK_OK && file_exists(usual)) {
        files->main = files->count;
        status = add_path(files, usual, err);
    }
    if (status == CRK_OK && files->count == 0)
        status = crk_fail(err, CRK_EINVAL, "there is no %s and no ACL file in %s", usual, folder);
    free(folder);
    free(usual);
    return status;
}

void plain_files_free(struct plain_files *files) {
    while (files->count > 0) free(files->paths[--files->count]);
}

int plain_file_read(const char *path, struct rules *rules, crk_error *err) {
    struct buf text = {0};
    int status = private_file_load(path, &text, err);
    if (status == CRK_ENOTFOUND) status = err->code = CRK_EIO; /* Missing is not empty. */
    if (status == CRK_OK) status = plain_parse(buf_slice(&text), path, rules, err);
    access_wipe(&text);
    return status;
}

int plain_load(const struct access_config *config, struct rules **rules, crk_error *err) {
    struct plain_files files;
    struct rules *made = rules_create();
    size_t empty_count = 0;
    int status = plain_files_find(config, &files, err);
    for (size_t i = 0; status == CRK_OK && i < files.count; i++) {
        status = plain_file_read(files.paths[i], made, err);
        if (status == CRK_ENOTFOUND && ++empty_count < files.count) status = CRK_OK;
    }
    plain_files_free(&files);
    if (status == CRK_OK)
        *rules = made;
    else
        rules_release(made);
    return status;
}

uint64_t plain_fingerprint(const struct access_config *config) {
    struct plain_files files;
    int status = plain_files_find(config, &files, &(crk_error){0});
    uint64_t sum = (uint64_t)status;
    for (size_t i = 0; i < files.count; i++) {
        struct stat s;
        if (stat(files.paths[i], &s) != 0) continue;
        uint64_t facts[] = {sum, s.st_ino, (uint64_t)s.st_size, (uint64_t)s.st_ctim.tv_sec,
                            (uint64_t)s.st_ctim.tv_nsec};
        sum = table_hash(slice_of(facts, sizeof facts));
    }
    plain_files_free(&files);
    return sum;
}
