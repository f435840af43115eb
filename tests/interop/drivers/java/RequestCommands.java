package driver;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;

/** A producer that asks, and a consumer that answers with "re: " and the question. */
final class RequestCommands {
    private static final int TIMEOUT_MS = 60_000;
    private static final Map<String, Pair> PAIRS = new HashMap<>();

    private record Pair(DefaultMQProducer producer, DefaultMQPushConsumer consumer) {}

    private RequestCommands() {}

    static void start(Args args) throws Exception {
        var producer = new DefaultMQProducer(args.text("group"));
        Clients.configure(producer, args);
        producer.start();
        var consumer = new DefaultMQPushConsumer(args.text("group"));
        Clients.configure(consumer, args);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(args.text("topic"), "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(question -> answer(producer, question));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        PAIRS.put(args.text("name"), new Pair(producer, consumer));
    }

    static void stop(Args args) {
        var pair = PAIRS.remove(args.text("name"));
        pair.consumer().shutdown();
        pair.producer().shutdown();
    }

    static String ask(Args args) throws Exception {
        var question = Messages.build(args.list("messages").get(0));
        var reply = PAIRS.get(args.text("name")).producer().request(question, TIMEOUT_MS);
        return new String(reply.getBody(), StandardCharsets.UTF_8);
    }

    private static void answer(DefaultMQProducer producer, MessageExt question) {
        String text = "re: " + new String(question.getBody(), StandardCharsets.UTF_8);
        try {
            byte[] body = text.getBytes(StandardCharsets.UTF_8);
            producer.send(MessageUtil.createReplyMessage(question, body), TIMEOUT_MS);
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }
}
