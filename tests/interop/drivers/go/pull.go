package main

import (
	"context"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

const pullBatchSize = 32

var pullConsumers = map[string]rocketmq.PullConsumer{}

func init() {
	commands["pull.start"] = startPull
	commands["pull.stop"] = func(a args) (any, error) { return nil, pullConsumers[a.Name].Shutdown() }
	commands["pull.read"] = readQueue
	commands["pull.offsetForTime"] = func(a args) (any, error) {
		return pullConsumers[a.Name].OffsetForTimestamp(a.queue(), a.TimeMs)
	}
}

func (a args) queue() *primitive.MessageQueue {
	return &primitive.MessageQueue{Topic: a.Topic, BrokerName: a.Broker, QueueId: a.Queue}
}

func startPull(a args) (any, error) {
	c, err := rocketmq.NewPullConsumer(consumerOptions(a)...)
	if err != nil {
		return nil, err
	}
	if err := c.Subscribe(a.Topic, consumer.MessageSelector{}); err != nil {
		return nil, err
	}
	pullConsumers[a.Name] = c
	return nil, c.Start()
}

func readQueue(a args) (any, error) {
	c := pullConsumers[a.Name]
	result, err := c.PullFrom(context.Background(), a.queue(), a.Offset, pullBatchSize)
	if err != nil {
		return nil, err
	}
	messages := []object{}
	for _, message := range result.GetMessageExts() {
		messages = append(messages, describeMessage(message))
	}
	return messages, nil
}
