// Runs a command, with its stderr captured or shared, or collects once for each line of its input.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

var kept [][]byte
var statistics runtime.MemStats

// Stopping the world waits for the trace line.
func collect() {
	runtime.GC()
	runtime.ReadMemStats(&statistics)
}

func main() {
	command := exec.Command("/usr/bin/env", os.Args[2:]...)
	command.Stdin = os.Stdin
	switch os.Args[1] {
	case "capture":
		collect()
		output, _ := command.CombinedOutput()
		os.Stdout.Write(output)
	case "share":
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		command.Run()
	case "serve":
		fmt.Println(os.Getpid())
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			kept = append(kept, make([]byte, 10<<20))
			collect()
			fmt.Println(statistics.NumGC, statistics.PauseTotalNs, statistics.HeapAlloc)
		}
	}
}
