// Reads its input in C, which runs on another stack than the goroutine.
package main

// #include <unistd.h>
// static int fill(void) { char byte; return write(1, "ready\n", 6) + read(0, &byte, 1); }
import "C"

func main() {
	C.fill()
}
