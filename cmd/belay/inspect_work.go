package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/belay/belay/internal/cost"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/soc"
)

// workInspection is what a program asks of its chip.
type workInspection struct {
	work
	Weights     byteCount  `json:"weight_bytes"`
	Activations byteCount  `json:"activation_bytes"`
	ChipMemory  byteCount  `json:"chip_memory_bytes,omitempty"`
	Nodes       []nodeWork `json:"nodes"`
}

type work struct {
	cost.Work
	PaddingShare float64 `json:"padding_share"`
	LowerBound   float64 `json:"lower_bound_seconds"`
}

func workOf(w cost.Work) work { return work{w, w.Waste(), w.Bound()} }

type nodeWork struct {
	Node string `json:"node"`
	Type string `json:"type"`
	work
	Weights   byteCount `json:"weight_bytes"`
	Result    byteCount `json:"result_bytes"`
	Uncertain bool      `json:"uncertain"`
	OpenSizes bool      `json:"open_sizes"`
}

func inspectWork(p *program.Program, parts []partInspection) (*workInspection, error) {
	chip, err := soc.Lookup(p.Chip)
	if err != nil {
		return nil, err
	}
	sheet, err := cost.Of(chip, p)
	if err != nil {
		return nil, err
	}
	w := &workInspection{work: workOf(sheet.Certain), ChipMemory: byteCount(chip.Memory), Nodes: []nodeWork{}}
	for _, part := range parts {
		if part.Device { // all are loaded at once, each with memory of its own
			w.Weights, w.Activations = w.Weights+part.Weights, w.Activations+part.Activations
		}
	}
	for _, n := range sheet.Nodes {
		w.Nodes = append(w.Nodes, nodeWork{
			n.Origin.Name, n.Origin.Type, workOf(n.Work),
			byteCount(n.Weights), byteCount(n.Results), n.Uncertain, n.Open,
		})
	}
	return w, nil
}

func (w *workInspection) print(out page, all bool) {
	const heaviest = 10
	out.line("\non the device")
	out.line("  memory\t%v of weights and %v of activations%s", w.Weights, w.Activations, w.againstChip())
	out.line("  cube\t%s operations; padding is %.0f%% of its work", si(w.CubeOps, ""), 100*w.PaddingShare)
	out.line("  vector\t%s operations", si(w.VectorOps, ""))
	out.line("  time\tat least %s at the peak rates: a lower bound, not a prediction", si(w.LowerBound, "s"))
	if slices.ContainsFunc(w.Nodes, func(n nodeWork) bool { return n.OpenSizes }) {
		out.line("  \topen sizes count as 1; --input-shape settles those of inputs")
	}
	if slices.ContainsFunc(w.Nodes, func(n nodeWork) bool { return n.Uncertain }) {
		out.line("  \tthe totals leave out the nodes marked ?, which run as often as data says")
	}
	nodes, title := w.Nodes, "node"
	if !all && len(nodes) > heaviest {
		byBound := func(a, b nodeWork) int { return cmp.Compare(b.LowerBound, a.LowerBound) }
		nodes, title = slices.SortedStableFunc(slices.Values(nodes), byBound)[:heaviest], "heaviest nodes"
	}
	out.line("\n  %s\t\toperations\tpadding\tweights\tresult\tbound", title)
	for _, n := range nodes {
		padding, mark := "", ""
		if n.CubeOps > 0 {
			padding = fmt.Sprintf("%.0f%%", 100*n.PaddingShare)
		}
		if n.Uncertain {
			mark = " ?"
		}
		out.line("  %s\t%s\t%s\t%s\t%v\t%v\t%s%s",
			n.Node, n.Type, si(n.CubeOps+n.VectorOps, ""), padding, n.Weights, n.Result, si(n.LowerBound, "s"), mark)
	}
}

func (w *workInspection) againstChip() string {
	share := 100 * float64(w.Weights+w.Activations) / float64(w.ChipMemory)
	switch {
	case w.ChipMemory == 0:
		return "; the chip's is not published"
	case share > 100:
		return fmt.Sprintf(", which is more than the chip's %v", w.ChipMemory)
	}
	return fmt.Sprintf(", %.3g%% of the chip's %v", share, w.ChipMemory)
}

// si returns a figure such as 1.25 ms, rounded down.
func si(x float64, unit string) string { return strings.TrimSpace(humanize.SIWithDigits(x, 2, unit)) }
