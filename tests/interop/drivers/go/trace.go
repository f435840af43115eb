package main

import (
	"context"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

func init() {
	commands["trace.start"] = startTraced
	commands["trace.stop"] = func(a args) (any, error) { return nil, producers[a.Name].Shutdown() }
	commands["trace.send"] = func(a args) (any, error) {
		result, err := producers[a.Name].SendSync(context.Background(), a.Messages[0].build())
		if err != nil {
			return nil, err
		}
		return result.MsgID, nil
	}
}

func startTraced(a args) (any, error) {
	trace := primitive.TraceConfig{GroupName: a.Group, Access: primitive.Local, Resolver: a.resolver()}
	trace.Credentials = a.credentials()
	traced, err := rocketmq.NewProducer(append(producerOptions(a), producer.WithTrace(&trace))...)
	if err != nil {
		return nil, err
	}
	producers[a.Name] = traced
	return nil, traced.Start()
}
