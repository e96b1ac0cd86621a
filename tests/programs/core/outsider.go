// A Go program, which no preloading reaches. It prints the CPU time that it used.
package main

import (
	"fmt"
	"syscall"
	"time"
)

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func main() {
	done := make(chan bool)
	for i := 0; i < 2; i++ {
		go func() {
			for cpuNanoseconds() < 300e6 {
			}
			done <- true
		}()
	}
	<-done
	<-done
	time.Sleep(100 * time.Millisecond)
	fmt.Println(cpuNanoseconds())
}
