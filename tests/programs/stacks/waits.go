// Reads its input under a function that is inlined.
package main

import (
	"os"
	"syscall"
)

type reader struct{ buffer [1]byte }

//go:noinline
func (r *reader) fill() int {
	count, _ := syscall.Read(0, r.buffer[:])
	return count
}

func inlined(r *reader) int {
	return r.fill() + 1
}

func main() {
	os.Stdout.WriteString("ready\n")
	inlined(&reader{})
}
