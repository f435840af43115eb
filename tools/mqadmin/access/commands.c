/* commands.c: the commands about who may do what. */
#include "../table.h"

extern const struct command create_user_command, update_user_command, delete_user_command;
extern const struct command get_user_command, list_user_command, copy_user_command;
extern const struct command create_acl_command, update_acl_command, delete_acl_command;
extern const struct command get_acl_command, list_acl_command, copy_acl_command;
extern const struct command update_acl_config_command, delete_acl_config_command;
extern const struct command get_acl_config_command, cluster_acl_config_version_command;
extern const struct command update_global_white_addr_command;

const struct command_list access_area[] = {
    COMMAND_LIST("Users and policies (ACL 2.0)", &list_user_command, &get_user_command,
                 &create_user_command, &update_user_command, &delete_user_command,
                 &copy_user_command, &list_acl_command, &get_acl_command, &create_acl_command,
                 &update_acl_command, &delete_acl_command, &copy_acl_command),
    COMMAND_LIST("Accounts in plain_acl.yml (ACL 1.0)", &get_acl_config_command,
                 &update_acl_config_command, &delete_acl_config_command,
                 &update_global_white_addr_command, &cluster_acl_config_version_command),
    {0},
};
