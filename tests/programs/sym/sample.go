// Has inlined calls, as does the runtime that is linked with it.
package main

import "os"

func double(count int) int { return count * 2 }

func main() { println(double(len(os.Args))) }
