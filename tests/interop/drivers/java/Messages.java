package driver;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** Converts between the client's messages and the tests' JSON. */
final class Messages {
    private Messages() {}

    /** The outcome of an asynchronous send. */
    static final class Pending extends CompletableFuture<SendResult> implements SendCallback {
        @Override
        public void onSuccess(SendResult result) {
            complete(result);
        }

        @Override
        public void onException(Throwable failure) {
            completeExceptionally(failure);
        }
    }

    static Message build(Args spec) {
        byte[] body = spec.text("body").getBytes(StandardCharsets.UTF_8);
        var message = new Message(spec.text("topic"), spec.text("tag"), spec.text("keys"), body);
        spec.map("properties").forEach(message::putUserProperty);
        if (spec.has("delay_level") && spec.number("delay_level") > 0) {
            message.setDelayTimeLevel((int) spec.number("delay_level"));
        }
        return message;
    }

    static Map<String, Object> describe(MessageExt message) {
        return Map.of(
            "id", message.getMsgId(),
            "topic", message.getTopic(),
            "body", new String(message.getBody(), StandardCharsets.UTF_8),
            "tag", Objects.toString(message.getTags(), ""),
            "keys", Objects.toString(message.getKeys(), ""),
            "properties", message.getProperties(),
            "queue", message.getQueueId(),
            "offset", message.getQueueOffset());
    }

    static Map<String, Object> describe(SendResult result) {
        if (result.getSendStatus() != SendStatus.SEND_OK) {
            throw new IllegalStateException(result.toString());
        }
        return Map.of(
            "id", result.getMsgId(),
            "offsetId", Objects.toString(result.getOffsetMsgId(), ""),
            "broker", result.getMessageQueue().getBrokerName(),
            "offset", result.getQueueOffset());
    }
}
