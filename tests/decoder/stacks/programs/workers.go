// Goroutines that are preempted in shared code, grow their stacks, and wait on a channel.
package main

import (
	"runtime"
	"sync/atomic"
)

var sink [3]int

//go:noinline
func spin(who, rounds int) {
	for i := 0; i < rounds; i++ {
		sink[who] += i
	}
}

//go:noinline
func descend(depth int) {
	var frame [64]int
	if depth > 0 {
		descend(depth - 1)
	}
	sink[2] += frame[depth%64]
}

//go:noinline
func redWork() {
	for i := 0; i < 400000; i++ {
		sink[0] ^= i
	}
	spin(0, 200000)
}

//go:noinline
func blueWork() {
	for i := 0; i < 400000; i++ {
		sink[1] ^= i
	}
	spin(1, 400000)
}

func red(done chan bool) {
	for i := 0; i < 4; i++ {
		redWork()
		runtime.Gosched()
	}
	done <- true
}

func blue(done chan bool) {
	descend(300)
	for i := 0; i < 4; i++ {
		blueWork()
	}
	done <- true
}

var entered, released int32

// Only a preemption ends this loop, however fast the machine is.
//
//go:noinline
func heldWork() {
	atomic.StoreInt32(&entered, 1)
	for atomic.LoadInt32(&released) == 0 {
	}
}

func release() {
	for atomic.LoadInt32(&entered) == 0 {
		runtime.Gosched()
	}
	runtime.ReadMemStats(new(runtime.MemStats)) // stops every goroutine
	atomic.StoreInt32(&released, 1)
}

func main() {
	done := make(chan bool)
	for i := 0; i < 2; i++ {
		go red(done)
		go blue(done)
	}
	for i := 0; i < 4; i++ {
		<-done
	}
	go release()
	heldWork()
}
