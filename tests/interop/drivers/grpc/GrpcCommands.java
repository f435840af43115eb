package driver;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.StaticSessionCredentialsProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;

/** One producer, and a simple consumer for each topic, which talk gRPC to a proxy. */
final class GrpcCommands {
    private static final ClientServiceProvider PROVIDER = ClientServiceProvider.loadService();
    /** The default of 3 s is too little for a cold JVM on a busy machine. */
    private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration LONG_POLL = Duration.ofSeconds(2);
    private static final Duration INVISIBLE = Duration.ofMinutes(1);
    private static final int RECEIVE_MAX = 16;

    private static final Map<String, SimpleConsumer> CONSUMERS = new HashMap<>();
    private static final Map<String, MessageView> RECEIVED = new HashMap<>();
    private static ClientConfiguration configuration;
    private static Producer producer;

    private GrpcCommands() {}

    static void start(Args args) throws ClientException {
        var builder = ClientConfiguration.newBuilder()
            .setEndpoints(args.text("endpoint"))
            .setRequestTimeout(REQUEST_TIMEOUT);
        if (args.has("access_key")) {
            builder.setCredentialProvider(new StaticSessionCredentialsProvider(
                args.text("access_key"), args.text("secret_key")));
        }
        configuration = builder.build();
        producer = PROVIDER.newProducerBuilder()
            .setClientConfiguration(configuration)
            .setTopics(args.text("transactional_topic")) // Or it is never checked back.
            .setTransactionChecker(GrpcCommands::check)
            .build();
    }

    static String send(Args args) throws ClientException {
        return producer.send(message(args)).getMessageId().toString();
    }

    /** Leaves the transaction open unless `verdict` is given. */
    static void transact(Args args) throws ClientException {
        Transaction transaction = producer.beginTransaction();
        producer.send(message(args), transaction);
        if ("COMMIT".equals(args.text("verdict"))) {
            transaction.commit();
        } else if ("ROLLBACK".equals(args.text("verdict"))) {
            transaction.rollback();
        }
    }

    static void subscribe(Args args) throws ClientException {
        SimpleConsumer consumer = PROVIDER.newSimpleConsumerBuilder()
            .setClientConfiguration(configuration)
            .setConsumerGroup(args.text("group"))
            .setAwaitDuration(LONG_POLL)
            .setSubscriptionExpressions(Map.of(args.text("topic"), FilterExpression.SUB_ALL))
            .build();
        CONSUMERS.put(args.text("topic"), consumer);
    }

    static List<Map<String, Object>> receive(Args args) throws ClientException {
        List<Map<String, Object>> messages = new ArrayList<>();
        for (MessageView view : CONSUMERS.get(args.text("topic")).receive(RECEIVE_MAX, INVISIBLE)) {
            RECEIVED.put(view.getMessageId().toString(), view);
            messages.add(describe(view));
        }
        return messages;
    }

    static void ack(Args args) throws ClientException {
        MessageView view = RECEIVED.remove(args.text("id"));
        CONSUMERS.get(view.getTopic()).ack(view);
    }

    static void postpone(Args args) throws ClientException {
        MessageView view = RECEIVED.get(args.text("id"));
        Duration invisible = Duration.ofMillis(args.number("invisible_ms"));
        CONSUMERS.get(view.getTopic()).changeInvisibleDuration(view, invisible);
    }

    /** Answers with the message's own property `on_check`. */
    private static TransactionResolution check(MessageView view) {
        Driver.emit("checks", describe(view));
        return TransactionResolution.valueOf(
            view.getProperties().getOrDefault("on_check", "UNKNOWN"));
    }

    private static Message message(Args args) {
        MessageBuilder builder = PROVIDER.newMessageBuilder()
            .setTopic(args.text("topic"))
            .setBody(args.text("body").getBytes(StandardCharsets.UTF_8));
        args.map("properties").forEach(builder::addProperty);
        if (args.has("message_group")) {
            builder.setMessageGroup(args.text("message_group"));
        }
        if (args.has("due_ms")) {
            builder.setDeliveryTimestamp(args.number("due_ms"));
        }
        return builder.build();
    }

    private static Map<String, Object> describe(MessageView view) {
        return Map.of(
            "id", view.getMessageId().toString(),
            "body", StandardCharsets.UTF_8.decode(view.getBody()).toString(),
            "properties", view.getProperties(),
            "attempt", view.getDeliveryAttempt(),
            "received_ms", System.currentTimeMillis());
    }
}
