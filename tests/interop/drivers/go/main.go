// The driver for rocketmq-client-go. driver.py describes the protocol. Each other file is one
// area, and adds its commands to the table from its init function.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// args holds the arguments of every command.
type args struct {
	Command, Name, Namesrv, Group string
	Topic, Tags, Mode, Broker     string
	SQL                           string
	Orderly, Broadcast            bool
	Queue, Queues                 int
	Retries                       int32
	Offset                        int64
	TimeMs                        int64  `json:"time_ms"`
	TLS                           bool   // The library keeps this choice for the whole process.
	AccessKey                     string `json:"access_key"`
	SecretKey                     string `json:"secret_key"`
	Messages                      []messageSpec
}

type object map[string]any

var (
	commands   = map[string]func(args) (any, error){}
	output     = json.NewEncoder(os.Stdout)
	outputLock sync.Mutex
)

func (a args) resolver() primitive.NsResolver {
	return primitive.NewPassthroughResolver([]string{a.Namesrv})
}

func (a args) credentials() primitive.Credentials {
	return primitive.Credentials{AccessKey: a.AccessKey, SecretKey: a.SecretKey}
}

func write(line object) {
	outputLock.Lock()
	defer outputLock.Unlock()
	if err := output.Encode(line); err != nil {
		panic(err)
	}
}

// emit reports an event of the named actor, from any goroutine.
func emit(name string, event object) {
	write(object{"name": name, "event": event})
}

func run(a args) (any, error) {
	command, known := commands[a.Command]
	if !known {
		return nil, fmt.Errorf("unknown command %s", a.Command)
	}
	return command(a)
}

func main() {
	os.Stdout = os.Stderr // The library prints there too.
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var a args
		if err := input.Decode(&a); err != nil {
			panic(err)
		}
		if result, err := run(a); err != nil {
			write(object{"error": err.Error()})
		} else {
			write(object{"result": result})
		}
	}
}
