package main

import (
	"context"
	"time"

	"github.com/apache/rocketmq-client-go/v2/admin"
)

const adminTimeout = 30 * time.Second

var admins = map[string]admin.Admin{}

func init() {
	commands["admin.start"] = func(a args) (_ any, err error) {
		admins[a.Name], err = admin.NewAdmin(admin.WithResolver(a.resolver()))
		return nil, err
	}
	commands["admin.stop"] = func(a args) (any, error) { return nil, admins[a.Name].Close() }
	commands["admin.createTopic"] = func(a args) (any, error) {
		return nil, admins[a.Name].CreateTopic(context.Background(),
			admin.WithTopicCreate(a.Topic),
			admin.WithBrokerAddrCreate(a.Broker),
			admin.WithReadQueueNums(a.Queues),
			admin.WithWriteQueueNums(a.Queues))
	}
	commands["admin.deleteTopic"] = func(a args) (any, error) {
		return nil, admins[a.Name].DeleteTopic(context.Background(),
			admin.WithTopicDelete(a.Topic), admin.WithBrokerAddrDelete(a.Broker))
	}
	commands["admin.topics"] = func(a args) (any, error) {
		return admins[a.Name].FetchAllTopicList(context.Background())
	}
	commands["admin.groups"] = func(a args) (any, error) {
		return admins[a.Name].GetAllSubscriptionGroup(context.Background(), a.Broker, adminTimeout)
	}
}
