// Keeps every kind of stack switch busy: the vDSO, the collector, growing stacks, signals and cgo.
package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"runtime/pprof"
	"time"
)

//go:noinline
func hash() { sha256.Sum256(make([]byte, 1<<16)) }

//go:noinline
func allocate() (kept [][]byte) {
	for i := 0; i < 200; i++ {
		kept = append(kept, make([]byte, 2000))
	}
	return kept
}

//go:noinline
func clock() {
	for i := 0; i < 3000; i++ {
		time.Now()
	}
}

//go:noinline
func descend(depth int) int {
	var room [64]int
	if depth == 0 {
		return 0
	}
	room[depth%64] = descend(depth - 1)
	return room[depth%7]
}

//go:noinline
func grow() {
	done := make(chan int)
	for i := 0; i < 3; i++ {
		go func() { done <- descend(50) }()
		<-done
	}
}

var work = []func(){hash, func() { allocate() }, clock, grow}

//go:noinline
func worker() {
	for {
		for _, step := range work {
			step()
		}
	}
}

func main() {
	pprof.StartCPUProfile(io.Discard)
	go worker()
	fmt.Println("ready")
	worker()
}
