package driver;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;

final class ProducerCommands {
    private static final int SEND_TIMEOUT_MS = 30_000;
    /** A send that is in flight when its broker dies can wait out all of its time. */
    private static final int ATTEMPT_TIMEOUT_MS = 1000;
    private static final int QUERY_COUNT = 32;
    private static final MessageQueueSelector BY_INDEX =
        (queues, message, index) -> queues.get(((Long) index).intValue());
    static final Map<String, DefaultMQProducer> PRODUCERS = new HashMap<>();

    private ProducerCommands() {}

    static void start(Args args) throws Exception {
        // The one way to choose a codec that 4.9 and 5.x share. The constructor reads it.
        String codec = args.has("codec") ? args.text("codec") : "ZLIB";
        System.setProperty("rocketmq.message.compressType", codec);
        var producer = new DefaultMQProducer(args.text("group"), Clients.signer(args));
        Clients.configure(producer, args);
        producer.setSendMsgTimeout(SEND_TIMEOUT_MS);
        producer.start();
        PRODUCERS.put(args.text("name"), producer);
    }

    static void stop(Args args) {
        PRODUCERS.remove(args.text("name")).shutdown();
    }

    static List<Map<String, Object>> send(Args args) throws Exception {
        var producer = PRODUCERS.get(args.text("name"));
        var specs = args.list("messages");
        if (args.text("mode").equals("batch")) {
            var batch = specs.stream().map(Messages::build).toList();
            return List.of(Messages.describe(producer.send(batch)));
        }
        List<CompletableFuture<SendResult>> results = new ArrayList<>();
        for (Args spec : specs) {
            switch (args.text("mode")) {
                case "sync" -> results.add(CompletableFuture.completedFuture(sync(producer, spec)));
                case "async" -> results.add(async(producer, spec));
                case "oneway" -> producer.sendOneway(Messages.build(spec));
                default -> throw new IllegalArgumentException(args.text("mode"));
            }
        }
        return results.stream().map(result -> Messages.describe(result.join())).toList();
    }

    /** Sends all at once, and tells for each whether it got SEND_OK. */
    static List<Boolean> attempt(Args args) {
        var producer = PRODUCERS.get(args.text("name"));
        List<CompletableFuture<SendResult>> results = new ArrayList<>();
        for (Args spec : args.list("messages")) {
            var pending = new Messages.Pending();
            results.add(pending);
            try {
                producer.send(Messages.build(spec), pending, ATTEMPT_TIMEOUT_MS);
            } catch (Exception refused) {
                pending.onException(refused);
            }
        }
        return results.stream()
            .map(result -> result.handle(
                (sent, failure) -> sent != null && sent.getSendStatus() == SendStatus.SEND_OK))
            .map(CompletableFuture::join).toList();
    }

    @SuppressWarnings("deprecation") // Applications still call it.
    static List<Map<String, Object>> query(Args args) throws Exception {
        return PRODUCERS.get(args.text("name"))
            .queryMessage(args.text("topic"), args.text("key"), QUERY_COUNT, 0, Long.MAX_VALUE)
            .getMessageList().stream().map(Messages::describe).toList();
    }

    @SuppressWarnings("deprecation") // Applications still call it.
    static Map<String, Object> view(Args args) throws Exception {
        var producer = PRODUCERS.get(args.text("name"));
        return Messages.describe(producer.viewMessage(args.text("topic"), args.text("id")));
    }

    private static SendResult sync(DefaultMQProducer producer, Args spec) throws Exception {
        return spec.has("queue")
            ? producer.send(Messages.build(spec), BY_INDEX, spec.number("queue"))
            : producer.send(Messages.build(spec));
    }

    private static Messages.Pending async(DefaultMQProducer producer, Args spec) throws Exception {
        var pending = new Messages.Pending();
        producer.send(Messages.build(spec), pending);
        return pending;
    }
}
