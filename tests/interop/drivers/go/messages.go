package main

import (
	"fmt"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

type messageSpec struct {
	Topic, Body, Tag, Keys string
	Properties             map[string]string
	Queue                  *int
	DelayLevel             int `json:"delay_level"`
}

func (spec messageSpec) build() *primitive.Message {
	message := primitive.NewMessage(spec.Topic, []byte(spec.Body)).WithTag(spec.Tag)
	message.WithProperty(primitive.PropertyKeys, spec.Keys)
	for key, value := range spec.Properties {
		message.WithProperty(key, value)
	}
	if spec.DelayLevel > 0 {
		message.WithDelayTimeLevel(spec.DelayLevel)
	}
	if spec.Queue != nil {
		message.Queue = &primitive.MessageQueue{QueueId: *spec.Queue}
	}
	return message
}

func describeMessage(message *primitive.MessageExt) object {
	return object{
		"id":         message.MsgId,
		"topic":      message.Topic,
		"body":       string(message.Body),
		"tag":        message.GetTags(),
		"keys":       message.GetKeys(),
		"properties": message.GetProperties(),
		"queue":      message.Queue.QueueId,
		"offset":     message.QueueOffset,
	}
}

func describeSend(result *primitive.SendResult, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	if result.Status != primitive.SendOK {
		return nil, fmt.Errorf("%v", result)
	}
	return object{
		"id":     result.MsgID,
		"broker": result.MessageQueue.BrokerName,
		"offset": result.QueueOffset,
	}, nil
}
