package main

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

const sendTimeout = 30 * time.Second

var producers = map[string]rocketmq.Producer{}

func init() {
	commands["producer.start"] = startProducer
	commands["producer.stop"] = func(a args) (any, error) { return nil, producers[a.Name].Shutdown() }
	commands["producer.send"] = send
}

// selector honours a message's own queue, and otherwise chooses as the library does by default.
type selector struct{ fallback producer.QueueSelector }

func (s selector) Select(
	message *primitive.Message, queues []*primitive.MessageQueue, lastBroker string,
) *primitive.MessageQueue {
	if message.Queue != nil {
		return queues[message.Queue.QueueId]
	}
	return s.fallback.Select(message, queues, lastBroker)
}

func producerOptions(a args) []producer.Option {
	return []producer.Option{
		producer.WithNsResolver(a.resolver()),
		producer.WithGroupName(a.Group),
		producer.WithInstanceName(a.Name),
		producer.WithSendMsgTimeout(sendTimeout),
		producer.WithCredentials(a.credentials()),
		producer.WithTls(a.TLS),
	}
}

func startProducer(a args) (any, error) {
	p, err := rocketmq.NewProducer(append(producerOptions(a),
		producer.WithQueueSelector(selector{producer.NewRoundRobinQueueSelector()}))...)
	if err != nil {
		return nil, err
	}
	producers[a.Name] = p
	return nil, p.Start()
}

func send(a args) (any, error) {
	var sends [][]*primitive.Message
	for _, spec := range a.Messages {
		if a.Mode != "batch" || sends == nil {
			sends = append(sends, nil)
		}
		sends[len(sends)-1] = append(sends[len(sends)-1], spec.build())
	}
	results := []object{}
	for _, messages := range sends {
		result, err := sendOnce(producers[a.Name], a.Mode, messages)
		if err != nil {
			return nil, err
		}
		if result != nil {
			results = append(results, result)
		}
	}
	return results, nil
}

func sendOnce(p rocketmq.Producer, mode string, messages []*primitive.Message) (object, error) {
	switch mode {
	case "sync", "batch":
		return describeSend(p.SendSync(context.Background(), messages...))
	case "async":
		return sendAsync(p, messages)
	case "oneway":
		return nil, p.SendOneWay(context.Background(), messages...)
	}
	return nil, fmt.Errorf("unknown mode %s", mode)
}

func sendAsync(p rocketmq.Producer, messages []*primitive.Message) (object, error) {
	var result object
	done := make(chan error, 1)
	callback := func(_ context.Context, sent *primitive.SendResult, err error) {
		result, err = describeSend(sent, err)
		done <- err
	}
	if err := p.SendAsync(context.Background(), callback, messages...); err != nil {
		return nil, err
	}
	err := <-done
	return result, err
}
