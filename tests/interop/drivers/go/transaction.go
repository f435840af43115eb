package main

import (
	"context"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

var transactors = map[string]rocketmq.TransactionProducer{}

func init() {
	commands["transaction.start"] = startTransactor
	commands["transaction.stop"] = func(a args) (any, error) { return nil, transactors[a.Name].Shutdown() }
	commands["transaction.send"] = sendInTransactions
}

// judge takes a message's two verdicts from its properties. Each check is an event.
type judge struct{ name string }

func (judge) ExecuteLocalTransaction(message *primitive.Message) primitive.LocalTransactionState {
	return verdict(message.GetProperty("local"))
}

func (j judge) CheckLocalTransaction(message *primitive.MessageExt) primitive.LocalTransactionState {
	emit(j.name, describeMessage(message))
	return verdict(message.GetProperty("check"))
}

func verdict(word string) primitive.LocalTransactionState {
	switch word {
	case "commit":
		return primitive.CommitMessageState
	case "rollback":
		return primitive.RollbackMessageState
	}
	return primitive.UnkonwnState
}

func startTransactor(a args) (any, error) {
	p, err := rocketmq.NewTransactionProducer(judge{a.Name}, producerOptions(a)...)
	if err != nil {
		return nil, err
	}
	transactors[a.Name] = p
	return nil, p.Start()
}

func sendInTransactions(a args) (any, error) {
	for _, spec := range a.Messages {
		_, err := transactors[a.Name].SendMessageInTransaction(context.Background(), spec.build())
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}
