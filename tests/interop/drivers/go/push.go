package main

import (
	"context"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

var pushConsumers = map[string]rocketmq.PushConsumer{}

func init() {
	commands["push.start"] = startPush
	commands["push.stop"] = func(a args) (any, error) { return nil, pushConsumers[a.Name].Shutdown() }
}

func consumerOptions(a args) []consumer.Option {
	model := consumer.Clustering
	if a.Broadcast {
		model = consumer.BroadCasting
	}
	return []consumer.Option{
		consumer.WithNsResolver(a.resolver()),
		consumer.WithGroupName(a.Group),
		consumer.WithInstance(a.Name),
		consumer.WithCredentials(a.credentials()),
		consumer.WithTls(a.TLS),
		consumer.WithConsumerModel(model),
		consumer.WithConsumerOrder(a.Orderly),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
	}
}

func startPush(a args) (any, error) {
	c, err := rocketmq.NewPushConsumer(consumerOptions(a)...)
	if err != nil {
		return nil, err
	}
	listener := func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		for _, message := range batch {
			emit(a.Name, describeMessage(message))
		}
		return consumer.ConsumeSuccess, nil
	}
	selector := consumer.MessageSelector{Type: consumer.TAG, Expression: a.Tags}
	if a.SQL != "" {
		selector = consumer.MessageSelector{Type: consumer.SQL92, Expression: a.SQL}
	}
	if err := c.Subscribe(a.Topic, selector, listener); err != nil {
		return nil, err
	}
	pushConsumers[a.Name] = c
	return nil, c.Start()
}
