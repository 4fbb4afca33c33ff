// Spends its time in the vDSO, which Go calls on another stack.
package main

import (
	"fmt"
	"syscall"
	"time"
)

func main() {
	const prSetPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	fmt.Println("ready")
	for {
		time.Now()
	}
}
