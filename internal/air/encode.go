// Package air reads and writes .air files, the form in which atc takes a graph of GE operators.
//
// A file holds flat graphs, which may have cycles, control edges and variables. Those end here:
// Decode turns them into SSA form with If and While, and Encode makes them from While on request.
package air

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/pages"
	"github.com/belay/belay/tensor"
)

// Options are the choices of Encode.
type Options struct {
	Name      string // of the model; by default "model"
	Chip      string // that the graph was lowered for; only recorded
	Frames    bool   // write While as a frame: Enter, Merge, Switch and their kin
	MaxInline int    // the bytes of weights that the file itself may hold; by default what fits in a protobuf
}

const (
	defaultMaxInline = 1792 << 20 // leaves 256 MiB of a protobuf's 2 GiB for the graph
	minExternal      = 1024       // smaller constants stay inline, where GE's shape rules can read them
)

// Encode writes a graph of GE operators. The same graph gives the same bytes. Weights is nil unless some
// had to be left out of the file; it shares their memory.
func Encode(g *ir.Graph, options Options) ([]byte, Weights, error) {
	options.Name = cmp.Or(options.Name, "model")
	e := &encoder{
		Options: options, common: newCommon(), model: &airpb.Model{Name: validText(options.Name)},
		taken: make(map[string]int, len(g.Nodes)),
	}
	if options.Chip != "" {
		e.model.Attributes = append(e.model.Attributes, newAttribute(chipKey, options.Chip))
	}
	if err := ir.Try(func() { e.root(g) }); err != nil {
		return nil, nil, err
	}
	weights := e.moveWeightsOut()
	size := proto.Size(e.model)
	if size > math.MaxInt32 {
		return nil, nil, fault.Unsupported(
			"the graph takes %d bytes without its weights, past the 2 GiB of a .air file", size)
	}
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(pages.Populate(pages.Make(size))[:0], e.model)
	if err != nil {
		return nil, nil, fault.Internal("%w", err)
	}
	return data, weights, nil
}

type encoder struct {
	Options
	common
	model     *airpb.Model
	taken     map[string]int // names in use, with the last number that was put after each
	constants []constant
}

// constant is a Const node, whose elements may yet move to a file.
type constant struct {
	node   *airpb.Node
	value  *airpb.Tensor
	tensor *tensor.Tensor
}

func validText(s string) string { return strings.ToValidUTF8(s, "_") }

// unique returns a name like wish that no other node or graph of the model has.
func (e *encoder) unique(wish string) string {
	wish = validText(wish)
	name := wish
	for e.taken[name] > 0 {
		name = wish + "_" + strconv.Itoa(e.taken[wish])
		e.taken[wish]++
	}
	e.taken[name] = 1
	return name
}

func (e *encoder) root(g *ir.Graph) {
	w := e.newGraph("main")
	w.topLevel = true
	args := make([]wire, len(g.Inputs))
	for i, v := range g.Inputs {
		args[i] = w.data(cmp.Or(v.Name, "input"), i, v.Type).output(0)
		args[i].label(v.Name)
	}
	for i, port := range w.netOutput(w.inline(g, args)).GetInputs() {
		port.Attributes = append(port.Attributes, newAttribute(outputNameKey, g.OutputNames[i]))
	}
}

// moveWeightsOut gives each large constant a file of its own, as GE does, if together they are too many.
// A file is named by its content, so that models in one folder share weights and never overwrite them.
func (e *encoder) moveWeightsOut() Weights {
	total := 0
	for _, c := range e.constants {
		total += len(c.value.GetData())
	}
	if total <= cmp.Or(e.MaxInline, defaultMaxInline) {
		return nil
	}
	weights, paths := Weights{}, map[*tensor.Tensor]string{}
	for _, c := range e.constants {
		data := c.value.GetData()
		if len(data) < minExternal {
			continue
		}
		if paths[c.tensor] == "" {
			paths[c.tensor] = fmt.Sprintf("air_weight/%x", sha256.Sum256(data))
			weights[paths[c.tensor]] = data
		}
		c.value.Data = nil
		c.node.Attributes = append(c.node.Attributes,
			newAttribute("location", paths[c.tensor]), newAttribute("length", len(data)))
	}
	return weights
}
