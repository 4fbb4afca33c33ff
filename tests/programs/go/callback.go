// Parks goroutines inside calls from C: one nested twice, and one on a thread that C started.
package main

/*
#include <pthread.h>
#include <unistd.h>
void goBlock(int depth);
static volatile int sink;
// The array makes its frame depend on the frame pointer, which the callback must restore.
static __attribute__((noinline)) void c_calls_go(int depth)
{
	volatile char room[depth + sink + 1];
	room[0] = 0;
	goBlock(depth);
	sink = room[0];
}
static __attribute__((noinline)) void c_pause(void) { pause(); sink = 0; }
static __attribute__((noinline)) void *c_thread(void *depth) { c_calls_go((long)depth); return 0; }
static void c_start(long depth) { pthread_t id; pthread_create(&id, 0, c_thread, (void *)depth); }
*/
import "C"

import (
	"fmt"
	"runtime"
	"strings"
	"time"
)

const inC = 100

//export goBlock
func goBlock(depth C.int) {
	switch depth {
	case 0:
		select {}
	case inC:
		C.c_pause()
	default:
		C.c_calls_go(depth - 1)
	}
}

//go:noinline
func nested(depth C.int) { C.c_calls_go(depth) }

func main() {
	go nested(1)
	go nested(inC + 1)
	C.c_start(0)
	buffer := make([]byte, 1<<16)
	for text := ""; strings.Count(text, "[select (no cases)") != 2 || !strings.Contains(text, "c_pause"); {
		time.Sleep(10 * time.Millisecond)
		text = string(buffer[:runtime.Stack(buffer, true)])
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
