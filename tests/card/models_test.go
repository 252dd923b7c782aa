package card

import (
	"path/filepath"
	"testing"

	"github.com/belay/belay/tests/internal/cases"
)

// Each model is compiled for its inputs' shapes by one route, and for the shapes that it declares by the other.
// The two change places from one model to the next, so that each route meets fixed shapes and open ones.
func TestModelsGiveTheSimulatorsBitsByBothRoutes(t *testing.T) {
	const chip = "Ascend310P3"
	models := cases.Models(t)
	cann := newToolkit(t, chip)
	for i, c := range models {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			declared := filepath.Join(t.TempDir(), "declared.belay")
			belay(t, cann, "compile", c.Path(), "--soc", chip, "-o", declared)
			for k, model := range []string{c.Path(), declared} {
				verify := []string{"verify", model, "--soc", chip, "--data", c.Data(), "--golden", t.TempDir()}
				belay(t, cann, append(verify, "--backend", "sim", "--update")...)
				belay(t, cann, append(verify, "--backend", "ascend", "--route", []string{"atc", "ge"}[(i+k)%2])...)
			}
		})
	}
}
