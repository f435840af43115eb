/* config.h: the settings of access control, which both daemons list. None can change remotely.
 * Thread: any; read-only once loaded. */
#ifndef CROCKET_ACCESS_CONFIG_H
#define CROCKET_ACCESS_CONFIG_H

#include "common/base/settings.h"

#define ACCESS_SETTINGS(X)                                                                         \
    X(BOOL, acl_enable, "aclEnable", "false", "Checks requests against plain_acl.yml (ACL 1.0).")  \
    X(PATH, acl_file, "aclFile", "",                                                               \
      "The ACL 1.0 file. Without it, conf/plain_acl.yml and the files in conf/acl under "          \
      "$ROCKETMQ_HOME are read.")                                                                  \
    X(BOOL, authentication_enabled, "authenticationEnabled", "false",                              \
      "Demands that requests are signed by a user (ACL 2.0).")                                     \
    X(BOOL, authorization_enabled, "authorizationEnabled", "false",                                \
      "Checks each request against its user's policies. Needs authenticationEnabled.")             \
    X(TEXT, authentication_whitelist, "authenticationWhitelist", "",                               \
      "Request codes, separated by commas, that need no signature.", .check = access_check_codes)  \
    X(TEXT, authorization_whitelist, "authorizationWhitelist", "",                                 \
      "Request codes, separated by commas, that need no policy.", .check = access_check_codes)     \
    X(TEXT, init_user, "initAuthenticationUser", "",                                               \
      "A super user that is created if missing, as JSON with username and password.",              \
      .secret = true)                                                                              \
    X(TEXT, inner_credentials, "innerClientAuthenticationCredentials", "",                         \
      "What signs this daemon's own requests, as JSON with accessKey and secretKey. Under ACL "    \
      "2.0 it is created as a super user if missing.",                                             \
      .secret = true)                                                                              \
    X(BOOL, migrate_from_v1, "migrateAuthFromV1Enabled", "false",                                  \
      "At start, makes users and policies of the ACL 1.0 accounts that are not users yet.")        \
    X(BOOL, reveal_passwords, "superUserReadsPasswords", "false",                                  \
      "Lets a super user read passwords, which Apache's proxy and copyUser need.")                 \
    X(PATH, audit_file, "auditLogFile", "",                                                        \
      "File for denials and administrative changes. Without it they go to the log while access "   \
      "control is on.")                                                                            \
    X(PATH, auth_config_path, "authConfigPath", "",                                                \
      "Where Apache RocketMQ kept its users, if not in the store's config directory. They are "    \
      "noticed, not read.")                                                                        \
    X(TEXT, authentication_provider, "authenticationProvider", "",                                 \
      "Empty, or Apache's DefaultAuthenticationProvider.", .check = access_check_provider)         \
    X(TEXT, authorization_provider, "authorizationProvider", "",                                   \
      "Empty, or Apache's DefaultAuthorizationProvider.", .check = access_check_provider)          \
    X(TEXT, authentication_metadata, "authenticationMetadataProvider", "",                         \
      "Empty, or Apache's LocalAuthenticationMetadataProvider. Naming it lets users be managed "   \
      "before authentication is on.",                                                              \
      .check = access_check_provider)                                                              \
    X(TEXT, authorization_metadata, "authorizationMetadataProvider", "",                           \
      "Empty, or Apache's LocalAuthorizationMetadataProvider.", .check = access_check_provider)    \
    X(TEXT, authentication_strategy, "authenticationStrategy", "",                                 \
      "Empty, or Apache's stateless or stateful strategy. Every request is checked either way.",   \
      .check = access_check_provider)                                                              \
    X(TEXT, authorization_strategy, "authorizationStrategy", "",                                   \
      "Empty, or Apache's stateless or stateful strategy. Every request is checked either way.",   \
      .check = access_check_provider)

/* Borrows its text from a daemon's config, which must be in scope as `config`:
 *     struct access_config settings = {ACCESS_SETTINGS(ACCESS_SETTING_OF_CONFIG)}; */
struct access_config {
    ACCESS_SETTINGS(SETTING_FIELD)
};

#define ACCESS_SETTING_OF_CONFIG(kind, field, ...) .field = config->field,

int access_check_codes(struct slice value, crk_error *err);
int access_check_provider(struct slice value, crk_error *err);

struct access_login {
    char *name, *secret; /* Both NULL if the setting is empty. */
};

/* These read innerClientAuthenticationCredentials and initAuthenticationUser. No error quotes
 * the text. */
int access_inner_login(const char *setting, struct access_login *login, crk_error *err);
int access_first_login(const char *setting, struct access_login *login, crk_error *err);
void access_login_free(struct access_login *login); /* Wipes the secret. */

#endif
