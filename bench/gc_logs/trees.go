// Does nothing but allocate: short-lived trees, beside one that lives.
package main

import (
	"fmt"
	"os"
	"strconv"
)

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) size() int {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.size() + t.right.size()
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	kept := grow(17)
	nodes := 0
	for ; rounds > 0; rounds-- {
		nodes += grow(14).size()
	}
	fmt.Println(nodes + kept.size())
}
