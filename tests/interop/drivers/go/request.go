package main

import (
	"context"
	"errors"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func init() {
	commands["request.start"] = startRequestPair
	commands["request.ask"] = ask
	commands["request.stop"] = func(a args) (any, error) {
		return nil, errors.Join(pushConsumers[a.Name].Shutdown(), producers[a.Name].Shutdown())
	}
}

// startRequestPair starts a producer, and a consumer that answers with "re: " and the question.
// They share a client, so the consumer's first heartbeat makes the producer known as well.
func startRequestPair(a args) (any, error) {
	if _, err := startProducer(a); err != nil {
		return nil, err
	}
	responder := producers[a.Name]
	c, err := rocketmq.NewPushConsumer(consumerOptions(a)...)
	if err != nil {
		return nil, err
	}
	answer := func(ctx context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		reply, err := consumer.CreateReplyMessage(batch[0], nil)
		if err == nil {
			reply.Body = append([]byte("re: "), batch[0].Body...) // The call above sets no body.
			_, err = responder.SendSync(ctx, reply)
		}
		return consumer.ConsumeSuccess, err
	}
	if err := c.Subscribe(a.Topic, consumer.MessageSelector{}, answer); err != nil {
		return nil, err
	}
	pushConsumers[a.Name] = c
	return nil, c.Start()
}

func ask(a args) (any, error) {
	reply, err := producers[a.Name].Request(context.Background(), sendTimeout, a.Messages[0].build())
	if err != nil {
		return nil, err
	}
	return string(reply.Body), nil
}
