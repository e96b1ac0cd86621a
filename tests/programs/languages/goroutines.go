// The main goroutine is parked while another does what the argument names.
package main

import (
	"os"
	"syscall"
	"time"
)

var sum uint64

//go:noinline
func crunch() {
	for began := time.Now(); time.Since(began) < 600*time.Millisecond; {
		for i := uint64(0); i < 1000000; i++ {
			sum = sum*31 + i
		}
	}
}

//go:noinline
func block() {
	for left := syscall.NsecToTimespec(6e8); syscall.Nanosleep(&left, &left) != nil; {
	}
}

//go:noinline
func park() {
	time.Sleep(600 * time.Millisecond)
}

func main() {
	work := map[string]func(){"crunch": crunch, "block": block, "park": park}[os.Args[1]]
	done := make(chan bool)
	time.AfterFunc(time.Hour, func() { os.Exit(1) })
	go func() {
		work()
		done <- true
	}()
	<-done
}
