package driver;

import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/** A producer with message trace on. */
final class TraceCommands {
    private static final int SEND_TIMEOUT_MS = 30_000;
    private static final Map<String, DefaultMQProducer> TRACED = new HashMap<>();

    private TraceCommands() {}

    static void start(Args args) throws Exception {
        var producer = new DefaultMQProducer(args.text("group"), true, null);
        Clients.configure(producer, args);
        producer.start();
        TRACED.put(args.text("name"), producer);
    }

    static void stop(Args args) {
        TRACED.remove(args.text("name")).shutdown();
    }

    static String send(Args args) throws Exception {
        var message = Messages.build(args.list("messages").get(0));
        return TRACED.get(args.text("name")).send(message, SEND_TIMEOUT_MS).getMsgId();
    }
}
