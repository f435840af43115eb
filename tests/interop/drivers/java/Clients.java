package driver;

import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.netty.TlsSystemConfig;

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
        if (args.flag("tls")) {
            useTls(client, args);
        }
        if (args.has("namespace")) {
            client.setNamespace(args.text("namespace"));
        }
        if (args.has("refresh_ms")) {
            int period = Math.toIntExact(args.number("refresh_ms"));
            client.setPollNameServerInterval(period);
            client.setHeartbeatBrokerInterval(period);
        }
    }

    /** Null without credentials. */
    static RPCHook signer(Args args) {
        if (!args.has("access_key")) {
            return null;
        }
        return new AclClientRPCHook(
            new SessionCredentials(args.text("access_key"), args.text("secret_key")));
    }

    static DefaultMQPushConsumer pushConsumer(Args args) {
        var consumer = new DefaultMQPushConsumer(
            args.text("group"), signer(args), new AllocateMessageQueueAveragely());
        configure(consumer, args);
        return consumer;
    }

    /** These fields stand for the tls.* properties. Each client reads them as it starts. */
    private static void useTls(ClientConfig client, Args args) {
        client.setUseTLS(true);
        TlsSystemConfig.tlsTestModeEnable = false;
        TlsSystemConfig.tlsClientAuthServer = true;
        TlsSystemConfig.tlsClientTrustCertPath = args.text("ca_file");
        TlsSystemConfig.tlsClientCertPath = args.text("cert_file");
        TlsSystemConfig.tlsClientKeyPath = args.text("key_file");
    }

    static void subscribe(DefaultMQPushConsumer consumer, Args args) throws Exception {
        if (args.has("sql")) {
            consumer.subscribe(args.text("topic"), MessageSelector.bySql(args.text("sql")));
        } else {
            consumer.subscribe(args.text("topic"), args.has("tags") ? args.text("tags") : "*");
        }
    }
}
