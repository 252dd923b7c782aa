package cpu_fallback_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// These operators work in pieces. Each is set beside its definition, on operands of many pieces.

func wholeNumbers(random *rand.Rand, count, least, most int) []float32 {
	return lists.Map(make([]int, count), func(int) float32 { return float32(least + random.IntN(most-least+1)) })
}

func TestTopKMatchesAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, direction := range []int{1, -1} {
		e := engineFor(t, fmt.Sprintf(
			"graph(%%x: float32[?], %%k: int64[1]) { %%v, %%i = TopK<Smallest=%t>(%%x, %%k) return %%i }", direction > 0),
			cpu_fallback.Options{})
		for range 100 {
			ranks := wholeNumbers(random, 1+random.IntN(500), -100, 100+random.IntN(40))
			x := slices.Clone(ranks)
			for i, rank := range ranks {
				if rank > 100 { // NaN is the largest
					ranks[i], x[i] = 101, float32(math.NaN())
				}
			}
			order := lists.Convert[int64](lists.Range(0, len(x)))
			slices.SortStableFunc(order, func(i, j int64) int { return direction * cmp.Compare(ranks[i], ranks[j]) })
			k := random.IntN(min(len(x), 60) + 1)
			requireSame(t, run(t, e, tensor.Of(x, len(x)), ir.Ints(k).Const), []tensor.Value{tensor.Of(order[:k], k)})
		}
	}
}

func TestRunningSumsMatchTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for form := range 4 {
		exclusive, reverse := form&1 != 0, form&2 != 0
		e := engineFor(t, fmt.Sprintf(
			"graph(%%x: float32[2,?,?]) { %%y = Cumulate<Exclusive=%t, Reverse=%t>(%%x, int64[]{1}) return %%y }",
			exclusive, reverse), cpu_fallback.Options{})
		for _, sizes := range [][2]int{{600, 1}, {130, 3}, {9, 256}, {5, 531}, {3, 0}} {
			length, width := sizes[0], sizes[1]
			x := wholeNumbers(random, 2*length*width, -9, 9)
			want := make([]float32, len(x))
			for i := range want {
				own := i / width % length
				for other := range length {
					if other == own && !exclusive || other != own && other > own == reverse {
						want[i] += x[i+(other-own)*width]
					}
				}
			}
			requireSame(t, run(t, e, tensor.Of(x, 2, length, width)), []tensor.Value{tensor.Of(want, 2, length, width)})
		}
	}
}

// At quarters of a pixel, among whole numbers, bilinear sampling is exact.
func TestGridSampleMatchesItsDefinition(t *testing.T) {
	const images, channels, side, points = 2, 3, 8, 700
	e := engineFor(t, `graph(%x: float32[2,3,8,8], %grid: float32[2,1,700,2]) {
		%y = GridSample<Mode="linear">(%x, %grid) return %y }`, cpu_fallback.Options{})
	random := rand.New(rand.NewPCG(5, 6))
	x := wholeNumbers(random, images*channels*side*side, -9, 9)
	for i := range side * side {
		x[i] = float32(math.Copysign(0, -1)) // a sum starts from +0
	}
	at := lists.Map(wholeNumbers(random, images*points*2, -6, 4*side+2), func(n float32) float32 { return n / 4 })
	grid := lists.Map(at, func(position float32) float32 { return (2*position+1)/side - 1 })
	tent := func(d float32) float32 { return max(0, 1-max(d, -d)) }
	want := make([]float32, images*channels*points)
	for i := range want {
		plane, point := i/points, at[2*(i/points/channels*points+i%points):]
		for pixel, value := range x[plane*side*side:][:side*side] {
			want[i] += value * tent(point[0]-float32(pixel%side)) * tent(point[1]-float32(pixel/side))
		}
	}
	requireSame(t, run(t, e, tensor.Of(x, images, channels, side, side), tensor.Of(grid, images, 1, points, 2)),
		[]tensor.Value{tensor.Of(want, images, channels, 1, points)})
}
