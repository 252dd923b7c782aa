package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/demo"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

const (
	digitsDrawn = 6
	digitSide   = 8
	classes     = 10
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Compile a built-in model for an Atlas chip, simulate it, and compare with the CPU",
		Example: `  belay demo
  belay demo --soc Ascend910B1 --output-dir .`,
		Args: cobra.NoArgs,
	}
	options := compiler.Options{Precision: lowering.FP16}
	addChipFlag(cmd, &options.Chip, soc.Default, "")
	addPrecisionFlag(cmd, &options.Precision)
	var backend backendFlags
	backend.add(cmd)
	dir := cmd.Flags().String("output-dir", "",
		"write digits.onnx and images.npy into this `folder`, to try other commands on")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Warn = warner(cmd)
		report, err := runDemo(cmd.Context(), options, backend.Options)
		if err == nil && *dir != "" {
			model := atomicfile.Bytes(filepath.Join(*dir, "digits.onnx"), demo.Model)
			err = atomicfile.Write(cmd.Context(), model, npyFile(filepath.Join(*dir, "images.npy"), report.images))
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, report)
		}
		return report.print(newPage(cmd))
	}
	return cmd
}

type demoReport struct {
	Program      inspection     `json:"program"`
	Backend      runner.Backend `json:"backend"`
	Predictions  []int          `json:"predictions"`
	Right        int            `json:"right"`
	RightFloat32 int            `json:"right_in_float32"`
	MaxError     number         `json:"max_error"`
	Cosine       number         `json:"cosine"`
	SHA256       string         `json:"sha256"`

	images, probabilities *tensor.Tensor
}

func runDemo(ctx context.Context, options compiler.Options, where runner.Options) (*demoReport, error) {
	images, labels, err := demo.Digits()
	if err != nil {
		return nil, err
	}
	options.Shapes.Inputs = []shapes.Input{shapes.Exactly("images", images.Shape())}
	p, got, err := classify(ctx, images, options, where)
	if err != nil {
		return nil, err
	}
	_, want, err := classify(ctx, images, compiler.Options{Shapes: options.Shapes},
		runner.Options{Threads: where.Threads})
	if err != nil {
		return nil, err
	}
	distance := metric.Between(got, want)
	r := &demoReport{
		Backend: where.Backend, MaxError: number(distance.MaxError()), Cosine: number(distance.Cosine()),
		SHA256: digest(got), Predictions: likeliest(got), images: images, probabilities: got,
	}
	r.Right, r.RightFloat32 = countRight(r.Predictions, labels), countRight(likeliest(want), labels)
	r.Program, err = inspectProgram(p)
	return r, err
}

func classify(
	ctx context.Context, images *tensor.Tensor, options compiler.Options, where runner.Options,
) (*program.Program, *tensor.Tensor, error) {
	model, err := compiler.Parse(demo.Model, compiler.Limits{})
	if err != nil {
		return nil, nil, err
	}
	p, err := model.Compile(options)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := runner.Load(ctx, p, where)
	if err != nil {
		return nil, nil, err
	}
	outputs, err := loaded.Run(ctx, []tensor.Value{images})
	if err = errors.Join(err, loaded.Close()); err != nil {
		return nil, nil, err
	}
	return p, outputs[0].(*tensor.Tensor), nil
}

func likeliest(probabilities *tensor.Tensor) []int {
	var digits []int
	for row := range slices.Chunk(tensor.Data[float32](probabilities), classes) {
		digits = append(digits, slices.Index(row, slices.Max(row)))
	}
	return digits
}

func countRight(predictions []int, labels *tensor.Tensor) (right int) {
	for i, digit := range predictions {
		if int64(digit) == labels.Int(i) {
			right++
		}
	}
	return right
}

func (r *demoReport) print(out page) error {
	out.line("Compiled a classifier of handwritten digits for %s:", r.Program.target)
	for _, part := range r.Program.Parts {
		out.line("  %s: %s", part.Name, part.Operators.String())
	}
	out.line("\nRan it on %d digits that it has not seen (backend %s). The first ones:\n",
		len(r.Predictions), r.Backend)
	for _, row := range r.drawing() {
		out.line("%s", row)
	}
	out.line("\nRight:\t%d of %d (float32 on the CPU: %d)", r.Right, len(r.Predictions), r.RightFloat32)
	out.line("Distance from float32:\tlargest error %.2g, cosine %.8f", r.MaxError, r.Cosine)
	out.line("SHA-256 of the output:\t%s", r.SHA256)
	out.line("\nThe simulator gives this digest on every host. A card may differ in the last bits.")
	out.line("Digits: E. Alpaydin and C. Kaynak, UCI Machine Learning Repository, CC BY 4.0.")
	return out.Flush()
}

// drawing returns the first digits side by side, each above its prediction.
func (r *demoReport) drawing() []string {
	const shades, brightest = " .:+#", 16
	rows := make([]string, digitSide+1)
	for i := range digitsDrawn {
		for y := range digitSide {
			rows[y] += "    "
			for x := range digitSide {
				rows[y] += string(shades[int(r.images.Float((i*digitSide+y)*digitSide+x))*(len(shades)-1)/brightest])
			}
		}
		digit := r.Predictions[i]
		rows[digitSide] += fmt.Sprintf("    %d (%3.0f%%)", digit, 100*r.probabilities.Float(i*classes+digit))
	}
	for y, row := range rows {
		rows[y] = strings.TrimRight(row, " ")
	}
	return rows
}
