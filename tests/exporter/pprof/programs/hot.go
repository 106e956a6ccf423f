// Two calls of rare make a function too costly for Go to inline without a profile.
package main

type scaler interface{ scale(n int) int }
type double struct{}

//go:noinline
func rare(n int) int { return n + 1 }

func (*double) scale(n int) int { return 2*n + n%3 }

func hot(n int) int {
	if n < 0 {
		return rare(1) + rare(2)
	}
	return n*n + n%7
}

func cold(n int) int { return rare(n) + rare(4) }

//go:noinline
func run(s scaler) (total int) {
	for i := 0; i < 100000; i++ {
		total += hot(i)
		total += s.scale(i)
	}
	return total + cold(3)
}

func main() { println(run(&double{})) }
