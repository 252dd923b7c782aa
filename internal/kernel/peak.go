package kernel

// Peak keeps the core's multiply-add units as busy as they can be, and returns how many multiply-adds of
// float32 it did: some hundred for each round. It is the yardstick of benchmarks.
func Peak(rounds int) int {
	peakLoop(rounds)
	return rounds * peakChains * Lanes()
}

func peakLoopPortable(rounds int) {
	var chains [peakChains]float32
	for range rounds {
		for i, acc := range chains {
			chains[i] = FMA(0.7310586, 0.7310586, acc)
		}
	}
}
