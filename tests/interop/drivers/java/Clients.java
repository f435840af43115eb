package driver;

import org.apache.rocketmq.client.ClientConfig;

/** The options that every producer and consumer takes. */
final class Clients {
    private Clients() {}

    static void configure(ClientConfig client, Args args) {
        client.setNamesrvAddr(args.text("namesrv"));
        client.setInstanceName(args.text("name"));
        client.setVipChannelEnabled(args.flag("vip"));
    }
}
