/* commands.c: the commands about topics, clusters, replicas, filters and stores. */
#include "../table.h"

extern const struct command update_topic_command, update_topic_list_command, delete_topic_command;
extern const struct command update_topic_perm_command, update_order_conf_command;
extern const struct command topic_list_command, topic_route_command, topic_status_command;
extern const struct command topic_cluster_list_command, allocate_mq_command;
extern const struct command set_consume_mode_command;
extern const struct command cluster_list_command, add_write_perm_command, wipe_write_perm_command;
extern const struct command update_kv_config_command, delete_kv_config_command;
extern const struct command ha_status_command, reseed_slave_command;
extern const struct command reset_master_flush_offset_command, get_controller_meta_data_command;
extern const struct command get_sync_state_set_command, get_broker_epoch_command;
extern const struct command elect_master_command;
extern const struct command update_filter_command, filter_list_command, test_filter_command;
extern const struct command delete_filter_command;
extern const struct command check_store_command, repair_store_command, hand_back_store_command;

const struct command_list cluster_area[] = {
    COMMAND_LIST("Topics", &topic_list_command, &topic_status_command, &topic_route_command,
                 &topic_cluster_list_command, &update_topic_command, &update_topic_list_command,
                 &update_topic_perm_command, &update_order_conf_command, &delete_topic_command,
                 &allocate_mq_command, &set_consume_mode_command),
    COMMAND_LIST("Clusters and NameServers", &cluster_list_command, &wipe_write_perm_command,
                 &add_write_perm_command, &update_kv_config_command, &delete_kv_config_command),
    COMMAND_LIST("Replicas", &ha_status_command, &reseed_slave_command,
                 &reset_master_flush_offset_command, &get_sync_state_set_command,
                 &get_broker_epoch_command, &get_controller_meta_data_command,
                 &elect_master_command),
    COMMAND_LIST("Filter scripts", &update_filter_command, &filter_list_command,
                 &test_filter_command, &delete_filter_command),
    COMMAND_LIST("A stopped broker's store", &check_store_command, &repair_store_command,
                 &hand_back_store_command),
    {0},
};
