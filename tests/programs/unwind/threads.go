// One goroutine blocks in a system call, and the scheduler's other threads go idle.
package main

import (
	"fmt"
	"syscall"
)

//go:noinline
func inner(descriptor int) {
	fmt.Println("ready")
	for {
		syscall.Read(descriptor, make([]byte, 1))
	}
}

//go:noinline
func outer() {
	ends := make([]int, 2)
	syscall.Pipe(ends)
	inner(ends[0])
}

func main() {
	outer()
}
