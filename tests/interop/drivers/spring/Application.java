package driver;

import java.util.Map;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.stereotype.Component;

/** An ordinary Spring Boot application. Its listeners report as "<name>.<listener>". */
@SpringBootApplication
public class Application {
    /** A payload that the starter converts to and from JSON. */
    public static class Order {
        public String id;
        public long cents;
    }

    @Component
    @RocketMQMessageListener(
        topic = "${test.topic}", consumerGroup = "${test.name}-paid", selectorExpression = "paid")
    public static class PaidListener implements RocketMQListener<MessageExt> {
        @Value("${test.name}")
        private String name;

        @Override
        public void onMessage(MessageExt message) {
            Driver.emit(name + ".paid", Messages.describe(message));
        }
    }

    @Component
    @RocketMQMessageListener(
        topic = "${test.topic}",
        consumerGroup = "${test.name}-orders",
        selectorExpression = "order",
        consumeMode = ConsumeMode.ORDERLY)
    public static class OrderListener implements RocketMQListener<Order> {
        @Value("${test.name}")
        private String name;

        @Override
        public void onMessage(Order order) {
            Driver.emit(name + ".orders", Map.of("id", order.id, "cents", order.cents));
        }
    }
}
