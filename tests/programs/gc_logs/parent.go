// Runs a command, with its stderr captured or shared, or moves its own stderr to a file.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Stopping the world waits for the trace line.
func collect() {
	runtime.GC()
	runtime.ReadMemStats(new(runtime.MemStats))
}

func main() {
	words := os.Args[2:]
	command := exec.Command(words[0], words[1:]...)
	command.Stdin = os.Stdin
	switch os.Args[1] {
	case "capture":
		collect()
		output, _ := command.CombinedOutput()
		os.Stdout.Write(output)
	case "share":
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		command.Run()
	case "move":
		file, _ := os.Create(words[0])
		syscall.Dup3(int(file.Fd()), 2, 0)
		fmt.Println(os.Getpid())
		fmt.Scanln()
		collect()
	}
}
