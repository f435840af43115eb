import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** The same program as bench_client.c, on Apache's client. */
final class BenchClient {
    private static final int BODY_BYTES = 1024;
    private static final int IN_FLIGHT = 1000;
    private static final int BATCH = 32;
    private static final int TIMEOUT_MS = 60_000;
    /** Shared, so that a new consumer costs no new threads and connections. */
    private static final String INSTANCE = "bench";
    private static final VarHandle WORD =
        MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

    private BenchClient() {}

    private record Window(Semaphore free) implements SendCallback {
        @Override
        public void onSuccess(SendResult result) {
            if (result.getSendStatus() != SendStatus.SEND_OK) {
                onException(new IllegalStateException(result.toString()));
            }
            free.release();
        }

        @Override
        public void onException(Throwable failure) {
            fail(failure);
        }
    }

    private static void fail(Throwable failure) {
        failure.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    private static String sendAll(DefaultMQProducer producer, String topic, long first, long count)
        throws Exception {
        byte[] pattern = new byte[BODY_BYTES];
        for (int at = 0; at < BODY_BYTES; at += Long.BYTES) {
            WORD.set(pattern, at, at / Long.BYTES * 0x9E3779B97F4A7C15L);
        }
        var window = new Window(new Semaphore(IN_FLIGHT));
        for (long number = first; number < first + count; number++) {
            byte[] body = pattern.clone();
            WORD.set(body, 0, number);
            var message = new Message(topic, "bench", body);
            window.free().acquire();
            producer.send(message, window);
        }
        window.free().acquire(IN_FLIGHT);
        return count + " 0";
    }

    private static long digestOf(byte[] body) {
        if (body.length != BODY_BYTES) {
            return 0;
        }
        long sum = 0;
        for (int at = 0; at < BODY_BYTES; at += Long.BYTES) {
            sum += (long) WORD.get(body, at);
        }
        return sum * sum;
    }

    /** A push consumer in a new group, which starts at the topic's first message. */
    private static final class Reader {
        private final DefaultMQPushConsumer consumer;
        private long count;
        private long digest;
        private long wanted;

        Reader(String nameServers, String topic, long run) throws Exception {
            consumer = new DefaultMQPushConsumer(topic + "-" + run);
            consumer.setNamesrvAddr(nameServers);
            consumer.setInstanceName(INSTANCE);
            consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
            consumer.setConsumeThreadMin(1);
            consumer.setConsumeThreadMax(1);
            consumer.setConsumeMessageBatchMaxSize(BATCH);
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                add(messages);
                return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
            consumer.subscribe(topic, "*");
            consumer.start();
        }

        private synchronized void add(List<MessageExt> messages) {
            for (var message : messages) {
                digest += digestOf(message.getBody());
            }
            count += messages.size();
            if (count >= wanted) {
                notifyAll();
            }
        }

        synchronized String await(long total) throws InterruptedException {
            wanted = total;
            while (count < wanted) {
                wait();
            }
            return count + " " + Long.toUnsignedString(digest);
        }

        String drain(long total) throws InterruptedException {
            await(total);
            consumer.shutdown();
            return await(total);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));
        String nameServers = arguments[0];
        String topic = arguments[1];
        var producer = new DefaultMQProducer("bench");
        producer.setNamesrvAddr(nameServers);
        producer.setInstanceName(INSTANCE);
        producer.setSendMsgTimeout(TIMEOUT_MS);
        producer.start();
        Reader follower = null;
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            long number = Long.parseLong(words[1]);
            long count = Long.parseLong(words[2]);
            if (words[0].equals("follow") && follower == null) {
                follower = new Reader(nameServers, topic, number);
            }
            System.out.println(switch (words[0]) {
                case "send" -> sendAll(producer, topic, number, count);
                case "follow" -> follower.await(count);
                default -> new Reader(nameServers, topic, number).drain(count);
            });
        }
        if (follower != null) {
            follower.drain(0);
        }
        producer.shutdown();
    }
}
