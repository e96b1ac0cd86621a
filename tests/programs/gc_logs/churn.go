// Allocates while another goroutine writes to stderr, and prints the runtime's own counters.
// With a third argument it prints its pid and reads a line before its last collection.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
)

var kept = make([][]byte, 500)

func main() {
	megabytes, _ := strconv.Atoi(os.Args[1])
	lines, _ := strconv.Atoi(os.Args[2])
	done := make(chan bool)
	go func() {
		for i := 0; i < lines; i++ {
			fmt.Fprintf(os.Stderr, "gc %d @ is mine, ", i)
			fmt.Fprintf(os.Stderr, "\x00\xff in two writes\n")
			runtime.Gosched()
		}
		done <- true
	}()
	for i := 0; i < megabytes*256; i++ {
		kept[i%len(kept)] = make([]byte, 4096)
	}
	<-done
	if len(os.Args) > 3 {
		fmt.Println(os.Getpid())
		fmt.Scanln()
	}
	debug.SetGCPercent(-1)
	// Stopping the world waits for a trace line that is being printed.
	var statistics runtime.MemStats
	runtime.ReadMemStats(&statistics)
	runtime.GC()
	runtime.ReadMemStats(&statistics)
	fmt.Println(os.Getpid(), statistics.NumGC, statistics.NumForcedGC,
		statistics.PauseTotalNs, statistics.TotalAlloc)
}
