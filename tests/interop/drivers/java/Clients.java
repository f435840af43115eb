package driver;

import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;

/** The options that every producer and consumer takes. */
final class Clients {
    /** The default of 3 s is too little for a cold JVM on a busy machine. */
    private static final int CALL_TIMEOUT_MS = 30_000;

    private Clients() {}

    @SuppressWarnings("deprecation") // Of setNamespace, which applications still call.
    static void configure(ClientConfig client, Args args) {
        client.setNamesrvAddr(args.text("namesrv"));
        client.setInstanceName(args.text("name"));
        client.setMqClientApiTimeout(CALL_TIMEOUT_MS);
        client.setVipChannelEnabled(args.flag("vip"));
        if (args.has("namespace")) {
            client.setNamespace(args.text("namespace"));
        }
        if (args.has("refresh_ms")) {
            int period = Math.toIntExact(args.number("refresh_ms"));
            client.setPollNameServerInterval(period);
            client.setHeartbeatBrokerInterval(period);
        }
    }

    static void subscribe(DefaultMQPushConsumer consumer, Args args) throws Exception {
        if (args.has("sql")) {
            consumer.subscribe(args.text("topic"), MessageSelector.bySql(args.text("sql")));
        } else {
            consumer.subscribe(args.text("topic"), args.has("tags") ? args.text("tags") : "*");
        }
    }
}
