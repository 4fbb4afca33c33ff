// Ends in the way that the first argument names.
package main

import (
	"os"
	"time"
)

var orders []int

//go:noinline
func lookUp(index int) int { return orders[index] }

//go:noinline
func refuse() { panic("order refused") }

func main() {
	switch os.Args[1] {
	case "index":
		lookUp(5)
	case "goroutine":
		go refuse()
		time.Sleep(time.Hour)
	case "usage":
		os.Exit(2)
	}
}
