package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
)

func inspectCommand() *cobra.Command {
	var flags modelFlags
	cmd := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Show a model's inputs, outputs, operators, parts and memory",
		Long: `Show a model's inputs, outputs, operators, parts and memory. An ONNX model is shown as it is once
optimised, under its own operators' names; with --soc, as it is once compiled for that chip.

For a chip it adds each node's operations, the cube's work on padding, and a lower bound on its time at the chip's
peak rates. That is no prediction: a card takes longer, often many times longer.`,
		Example: `  belay inspect model.onnx
  belay inspect model.onnx --soc Ascend310P3 --all
  belay inspect model.belay --graph`,
		Args: oneModel,
	}
	flags.add(cmd)
	asText := cmd.Flags().Bool("graph", false, "print each part's graph")
	all := cmd.Flags().Bool("all", false, "print the work of every node, not just the heaviest")
	asJSON := addJSONFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("graph", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		model, options, err := flags.open(cmd, args[0])
		if err != nil {
			return err
		}
		options.Chip = flags.base.Chip
		p, err := model.Compile(options)
		if err != nil {
			return err
		}
		report, err := inspectProgram(p)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, report)
		}
		return report.print(newPage(cmd), *asText, *all)
	}
	return cmd
}

type inspection struct {
	Chip      string           `json:"soc,omitempty"`
	Precision string           `json:"precision,omitempty"`
	Inputs    []program.Port   `json:"inputs"`
	Outputs   []program.Port   `json:"outputs"`
	Shapes    program.Shapes   `json:"shapes,omitzero"`
	Parts     []partInspection `json:"parts"`
	Work      *workInspection  `json:"work,omitempty"`

	target string
}

type partInspection struct {
	Name        string    `json:"name"`
	Device      bool      `json:"device"`
	HasOM       bool      `json:"has_om"`
	Operators   tally     `json:"operators"`
	Weights     byteCount `json:"weight_bytes"`
	Activations byteCount `json:"activation_bytes"` // the most that are live at once
	OpenSizes   bool      `json:"open_sizes"`       // tensors that have some are not counted

	graph *ir.Graph
}

// tally counts nodes by operator.
type tally map[string]int

func (t tally) String() string {
	names := slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", t[name], name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

func inspectProgram(p *program.Program) (inspection, error) {
	r := inspection{Chip: p.Chip, Precision: p.Precision, Inputs: p.Inputs, Outputs: p.Outputs,
		Shapes: p.Shapes, target: target(p)}
	for _, part := range p.Parts {
		g, err := part.Graph()
		if err != nil {
			return r, err
		}
		memory := g.Footprint()
		r.Parts = append(r.Parts, partInspection{
			Name: part.Name, Device: part.Device != nil, HasOM: part.Device != nil && part.Device.OM != nil,
			Operators: countOperators(g, part.Device == nil), graph: g,
			Weights: byteCount(memory.Constants), Activations: byteCount(memory.Peak), OpenSizes: memory.Open,
		})
	}
	var err error
	if p.Chip != "" {
		r.Work, err = inspectWork(p, r.Parts)
	}
	return r, err
}

// countOperators counts g's own nodes, or else those of the model that they came from.
func countOperators(g *ir.Graph, byOrigin bool) tally {
	counts, seen := tally{}, map[ir.Origin]bool{}
	g.Walk(func(n *ir.Node) {
		if !byOrigin {
			counts[n.Op.Name()]++
		} else if !seen[n.Origin] {
			counts[cmp.Or(n.Origin.Type, n.Op.Name())]++
			seen[n.Origin] = true
		}
	})
	return counts
}

func (r inspection) print(out page, withGraphs, all bool) error {
	if r.Chip != "" {
		out.line("compiled for %s\n", r.target)
	}
	for _, port := range r.Inputs {
		out.line("input\t%s\t%s", port.Name, port.Type.String())
	}
	for _, port := range r.Outputs {
		out.line("output\t%s\t%s", port.Name, port.Type.String())
	}
	if r.Shapes.Gears != nil {
		out.line("\ngears of the open sizes: %v", r.Shapes.Gears)
	}
	for _, bounds := range r.Shapes.Ranges {
		out.line("range\t%s\t%v on axis %d", r.Inputs[bounds.Input].Name, bounds, bounds.Axis)
	}
	for _, part := range r.Parts {
		part.print(out, withGraphs)
	}
	if r.Work != nil {
		r.Work.print(out, all)
	}
	return out.Flush()
}

func (p partInspection) print(out page, withGraph bool) {
	var notes [2]string
	if p.HasOM {
		notes[0] = ", with its .om"
	}
	if p.OpenSizes {
		notes[1] = ", and those of open sizes"
	}
	out.line("\npart %s%s", p.Name, notes[0])
	out.line("  operators\t%s", p.Operators.String())
	out.line("  weights\t%v", p.Weights)
	out.line("  activations\t%v at the peak%s", p.Activations, notes[1])
	if withGraph {
		text, _ := ir.Printer{Origins: true}.Print(p.graph)
		for line := range strings.Lines(text) {
			out.line("  %s", strings.TrimSuffix(line, "\n"))
		}
	}
}
