package driver;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.trace.TraceContext;
import org.apache.rocketmq.client.trace.TraceDataEncoder;

/** A producer with message trace on. */
final class TraceCommands {
    private static final int SEND_TIMEOUT_MS = 30_000;
    private static final Map<String, DefaultMQProducer> TRACED = new HashMap<>();

    private TraceCommands() {}

    static void start(Args args) throws Exception {
        var producer = new DefaultMQProducer(args.text("group"), Clients.signer(args), true, null);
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

    /** Reads the body of a trace message as Apache's tools do. */
    static List<Map<String, Object>> decode(Args args) {
        return TraceDataEncoder.decoderFromTraceDataString(args.text("body")).stream()
            .map(TraceCommands::describe).toList();
    }

    private static Map<String, Object> describe(TraceContext record) {
        var message = record.getTraceBeans().get(0);
        return Map.of(
            "kind", record.getTraceType().name(),
            "group", record.getGroupName(),
            "success", record.isSuccess(),
            "id", message.getMsgId(),
            "topic", message.getTopic(),
            "tag", message.getTags(),
            "keys", message.getKeys(),
            "verdict", String.valueOf(message.getTransactionState()));
    }
}
