package main

import (
	"context"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func init() {
	commands["failing.start"] = startFailing
	commands["failing.stop"] = func(a args) (any, error) { return nil, pushConsumers[a.Name].Shutdown() }
}

// startFailing starts a push consumer that fails on every message, and asks for the shortest pauses.
func startFailing(a args) (any, error) {
	c, err := rocketmq.NewPushConsumer(append(consumerOptions(a),
		consumer.WithMaxReconsumeTimes(a.Retries),
		consumer.WithSuspendCurrentQueueTimeMillis(10*time.Millisecond))...)
	if err != nil {
		return nil, err
	}
	listener := func(ctx context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		emit(a.Name, describeMessage(batch[0]))
		if a.Orderly {
			return consumer.SuspendCurrentQueueAMoment, nil
		}
		concurrent, _ := primitive.GetConcurrentlyCtx(ctx)
		concurrent.DelayLevelWhenNextConsume = 1
		return consumer.ConsumeRetryLater, nil
	}
	if err := c.Subscribe(a.Topic, consumer.MessageSelector{}, listener); err != nil {
		return nil, err
	}
	pushConsumers[a.Name] = c
	return nil, c.Start()
}
