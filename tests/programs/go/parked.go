// Parks goroutines in every way, prints what each waits for, and then "ready".
// With a number, it parks that many more, and times the runtime's own dump for each input line.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

type job struct{ id int }

var (
	mutex         sync.Mutex
	written, read sync.RWMutex
	group         sync.WaitGroup
	condition     = sync.NewCond(new(sync.Mutex))
	jobs          = make(chan *job)
	full          = make(chan string)
	first, second = make(chan int), make(chan struct{})
	secretsNearby [][]byte
)

func inlinedReceive() *job { return <-jobs }

//go:noinline
func receiver() { inlinedReceive() }

//go:noinline
func sender() { full <- "" }

//go:noinline
func selector() {
	select {
	case <-first:
	case <-second:
	}
}

//go:noinline
func locker() { mutex.Lock() }

//go:noinline
func readLocker() { written.RLock() }

//go:noinline
func writeLocker() { read.Lock() }

//go:noinline
func groupWaiter() { group.Wait() }

//go:noinline
func conditionWaiter() {
	condition.L.Lock()
	condition.Wait()
}

//go:noinline
func sleeper() { time.Sleep(time.Hour) }

//go:noinline
func recursive(depth int) int {
	if depth == 0 {
		select {}
	}
	return recursive(depth-1) + 1
}

//go:noinline
func generic[T any](channel chan T) T { return <-channel }

//go:noinline
func systemCaller(descriptor int) { syscall.Read(descriptor, make([]byte, 1)) }

//go:noinline
func pollWaiter(file *os.File) { file.Read(make([]byte, 1)) }

//go:noinline
func faulter(pointer *job) int {
	defer func() { select {} }()
	return pointer.id
}

//go:noinline
func labelled() {
	pairs := []string{"request", "hidden-" + strconv.Itoa(6*7)}
	for i := 0; i < 11; i++ {
		pairs = append(pairs, "key"+strconv.Itoa(i), strconv.Itoa(i))
	}
	pprof.Do(context.Background(), pprof.Labels(pairs...), func(context.Context) { select {} })
}

func dump(buffer []byte) string { return string(buffer[:runtime.Stack(buffer, true)]) }

func main() {
	for size := 16; size <= 32768; size *= 2 {
		secretsNearby = append(secretsNearby, []byte(strings.Repeat("PASSWORD", size/8)))
	}
	mutex.Lock()
	written.Lock()
	read.RLock()
	group.Add(1)
	var blocking [2]int
	syscall.Pipe(blocking[:])
	polled, kept, _ := os.Pipe()
	go receiver()
	go sender()
	go selector()
	go locker()
	go readLocker()
	go writeLocker()
	go groupWaiter()
	go conditionWaiter()
	go sleeper()
	go recursive(40)
	go generic(make(chan float64))
	go systemCaller(blocking[0])
	go pollWaiter(polled)
	go faulter(nil)
	go labelled()
	count := 0
	if len(os.Args) > 1 {
		count, _ = strconv.Atoi(os.Args[1])
	}
	for i := 0; i < count; i++ {
		go []func(){receiver, locker, sleeper, groupWaiter}[i%4]()
	}
	buffer := make([]byte, 1<<16+count*400)
	for text := ""; strings.Count(text, " [runn") != 1 || !strings.Contains(text, "[syscall"); {
		time.Sleep(10 * time.Millisecond)
		text = dump(buffer)
	}
	fmt.Printf("main.receiver channel %p chan *main.job\nmain.sender channel %p chan string\n", jobs, full)
	fmt.Printf("main.locker mutex %p sync.Mutex\nmain.readLocker read-lock %p sync.RWMutex\n", &mutex, &written)
	fmt.Printf("main.writeLocker write-lock %p sync.RWMutex\n", &read)
	fmt.Printf("main.groupWaiter wait-group %p sync.WaitGroup\n", &group)
	fmt.Printf("main.conditionWaiter condition %p sync.Cond\n", condition)
	fmt.Printf("select chan int %p\nselect chan struct {} %p\nready\n", first, second)
	for count > 0 {
		if size, _ := os.Stdin.Read(buffer); size == 0 {
			break
		}
		start := time.Now()
		runtime.Stack(buffer, true)
		fmt.Println(time.Since(start).Seconds() * 1000)
	}
	sleeper()
	runtime.KeepAlive(kept)
}
