// Added to busy.go: Go calls C, which calls Go, which calls C.
package main

/*
void goMiddle(void);
static __attribute__((noinline)) void c_spin(void) { for (volatile int i = 0; i < 500; i++) {} }
static __attribute__((noinline)) void c_outer(void) { c_spin(); goMiddle(); c_spin(); }
static void c_call_outer(void) { c_outer(); }
static void c_call_spin(void) { c_spin(); }
*/
import "C"

//export goMiddle
func goMiddle() { C.c_call_spin() }

//go:noinline
func callC() {
	for i := 0; i < 50; i++ {
		C.c_call_outer()
	}
}

func init() { work = append(work, callC) }
