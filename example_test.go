package belay_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay"
	"github.com/belay/belay/internal/demo"
	"github.com/belay/belay/tensor"
)

// The examples use the model of "belay demo", which tells handwritten digits apart.
var model = demo.Model

// one returns a picture of the digit 1.
func one() *tensor.Tensor {
	return tensor.Of(slices.Repeat([]float32{0, 0, 0, 16, 16, 0, 0, 0}, 8), 1, 1, 8, 8)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	program, err := belay.CompileBytes(model, belay.Options{Chip: "Ascend310P3"})
	check(err)
	session, err := program.Load(context.Background(), belay.RunOptions{Backend: belay.Sim})
	check(err)
	defer session.Close()

	outputs, err := session.Run(context.Background(), map[string]tensor.Value{"images": one()})
	check(err)
	scores := tensor.Data[float32](outputs[0].Value.(*tensor.Tensor))
	fmt.Println(outputs[0].Name, "say", slices.Index(scores, slices.Max(scores)))
	// Output: probabilities say 1
}

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	compiled, err := belay.CompileBytes(model, belay.Options{
		Chip:        "Ascend910B1",
		Precision:   belay.Origin,
		InputShapes: map[string][]int{"images": {4, 1, 8, 8}},
	})
	check(err)
	check(compiled.Save(filepath.Join(dir, "digits.belay")))

	program, err := belay.Open(filepath.Join(dir, "digits.belay"))
	check(err)
	fmt.Println(program.Chip(), program.Outputs()[0].Shape)
	// Output: Ascend910B1 [4 10]
}

func ExampleVerify() {
	golden, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(golden)
	run := func(options belay.Options) []tensor.Named {
		program, err := belay.CompileBytes(model, options)
		check(err)
		session, err := program.Load(context.Background(), belay.RunOptions{})
		check(err)
		defer session.Close()
		outputs, err := session.Run(context.Background(), map[string]tensor.Value{"images": one()})
		check(err)
		return outputs
	}
	check(belay.WriteGolden(golden, run(belay.Options{})))

	inFloat16 := run(belay.Options{Chip: "Ascend310P3"})
	fmt.Println("the same bits:", belay.Verify(golden, inFloat16, belay.Tolerance{}) == nil)
	fmt.Println("within 1%:", belay.Verify(golden, inFloat16, belay.Tolerance{MaxError: 0.01}) == nil)
	// Output:
	// the same bits: false
	// within 1%: true
}

func ExampleCompileBytes_errors() {
	_, err := belay.CompileBytes(model, belay.Options{InputShapes: map[string][]int{"images": {1, 3, 8, 8}}})
	fmt.Println(errors.Is(err, belay.ErrInvalid), errors.Is(err, belay.ErrUnsupported))
	// Output: true false
}
