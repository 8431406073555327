// Blocks in a known call, or computes for some seconds in as many goroutines as its argument says.
package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

var word = regexp.MustCompile(`[a-z]+\d`)

func inlined() {
	os.Stdin.Read(make([]byte, 1)) // Line of inlined.
}

//go:noinline
func middle() {
	inlined() // Line of middle.
}

func count(group *sync.WaitGroup) {
	defer group.Done()
	text := strings.Repeat("abc def1 ", 1000)
	for end := time.Now().Add(6 * time.Second); time.Now().Before(end); {
		word.FindAllString(text, -1)
	}
}

func main() {
	if len(os.Args) == 1 {
		middle()
		return
	}
	var group sync.WaitGroup
	for left, _ := strconv.Atoi(os.Args[1]); left > 0; left-- {
		group.Add(1)
		go count(&group)
	}
	group.Wait()
}
