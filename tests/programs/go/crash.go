// Ends in the way that its argument names.
package main

import (
	"errors"
	"os"
	"runtime/debug"
	"sync"
	"unsafe"
)

type code int

type record struct{ next *record }

//go:noinline
func follow(from *record) *record { return from.next }

//go:noinline
func index(list []int, at int) int { return list[at] }

//go:noinline
func endless(depth int) int { return endless(depth+1) + 1 }

func main() {
	switch os.Args[1] {
	case "string":
		panic("no quorum for " + os.Args[1])
	case "error":
		panic(errors.New("disk full"))
	case "number":
		panic(code(-42))
	case "nested":
		defer func() { recover(); panic("second") }()
		panic("first")
	case "nil":
		follow(nil)
	case "wild":
		follow((*record)(unsafe.Pointer(uintptr(0x7654321000))))
	case "index":
		index([]int{1}, 3)
	case "unlock":
		new(sync.Mutex).Unlock()
	case "deadlock":
		select {}
	case "overflow":
		debug.SetMaxStack(1 << 16)
		endless(0)
	case "exit":
		os.Exit(2)
	}
}
