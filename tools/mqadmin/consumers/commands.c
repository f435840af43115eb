/* commands.c: the commands about consumer groups, their offsets and connections, and brokers. */
#include "../table.h"

extern const struct command update_sub_group_command, update_sub_group_list_command,
    delete_sub_group_command, get_consumer_config_command, consumer_progress_command,
    consumer_status_command, start_monitoring_command;
extern const struct command reset_offset_by_time_command, skip_accumulated_message_command,
    clone_group_offset_command;
extern const struct command consumer_connection_command, producer_connection_command,
    producer_command;
extern const struct command broker_status_command, broker_consume_stats_command, stats_all_command,
    clean_expired_cq_command, delete_expired_commit_log_command, clean_unused_topic_command;
extern const struct command export_metadata_command, export_metrics_command,
    export_pop_record_command;

const struct command_list consumers_area[] = {
    COMMAND_LIST("Consumer groups", &update_sub_group_command, &update_sub_group_list_command,
                 &delete_sub_group_command, &get_consumer_config_command,
                 &consumer_progress_command, &consumer_status_command, &start_monitoring_command),
    COMMAND_LIST("Offsets", &reset_offset_by_time_command, &skip_accumulated_message_command,
                 &clone_group_offset_command),
    COMMAND_LIST("Connections", &consumer_connection_command, &producer_connection_command,
                 &producer_command),
    COMMAND_LIST("Statistics and exports", &broker_status_command, &broker_consume_stats_command,
                 &stats_all_command, &export_metadata_command, &export_metrics_command,
                 &export_pop_record_command),
    COMMAND_LIST("Cleaning up", &delete_expired_commit_log_command, &clean_expired_cq_command,
                 &clean_unused_topic_command),
    {0},
};
