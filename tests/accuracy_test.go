package tests

import (
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/internal/metric"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/report"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tensor"
	"github.com/belay/belay/tests/internal/cases"
)

// patient is a model of the corpus and its inputs, to which a test may do harm.
type patient struct {
	testing.TB
	proto  *onnxpb.ModelProto
	inputs map[string]tensor.Value
	chip   string
}

func admit(t testing.TB, name, chip string) *patient {
	c := cases.Model(t, name)
	p := &patient{t, &onnxpb.ModelProto{}, must(c.Inputs())(t), chip}
	if err := proto.Unmarshal(must(os.ReadFile(c.Path()))(t), p.proto); err != nil {
		t.Fatal(err)
	}
	return p
}

// constant returns the elements of an initializer or of a Constant node, to be changed in place.
func (p *patient) constant(name string) []float32 {
	all := map[string]*onnxpb.TensorProto{}
	for _, stored := range p.proto.Graph.Initializer {
		all[stored.GetName()] = stored
	}
	for _, n := range p.proto.Graph.Node {
		if n.GetOpType() == "Constant" {
			all[n.Output[0]] = n.Attribute[0].T
		}
	}
	if all[name] == nil {
		p.Fatalf("the model has no constant %q", name)
	}
	elements := must(tensor.FromBytes(tensor.Float32, slices.Clone(all[name].RawData), all[name].Shape()...))(p)
	all[name].RawData = elements.Bytes()
	return tensor.Data[float32](elements)
}

func (p *patient) open() (*compiler.Model, accuracy.Samples, compiler.Options) {
	model := must(compiler.Parse(onnxtest.Bytes(p.proto), compiler.Limits{}))(p)
	given, options := &feed.Feed{Values: p.inputs}, compiler.Options{Chip: p.chip}
	options.Shapes = given.Shapes(options.Shapes)
	read := func(_ int, ports []program.Port) ([]tensor.Value, error) { return given.For(ports) }
	return model, accuracy.Samples{Count: 1, Read: read}, options
}

func (p *patient) compare() *accuracy.Comparison {
	model, samples, options := p.open()
	return must(accuracy.Compare(p.Context(), model, samples, accuracy.Options{Compile: options}))(p)
}

func (p *patient) tune(maxError float64) *accuracy.Tuning {
	model, samples, options := p.open()
	limits := accuracy.Limits{MaxError: &maxError}
	return must(accuracy.Tune(p.Context(), model, samples, accuracy.TuneOptions{Compile: options, Limits: limits}))(p)
}

// run goes through the public API, and so shares nothing with compare and tune.
func (p *patient) run(options belay.Options) []tensor.Named {
	options.InputShapes = cases.Shapes(p.inputs)
	return must(cases.Run(must(belay.CompileBytes(onnxtest.Bytes(p.proto), options))(p), p.inputs))(p)
}

func (p *patient) within(maxError float64, keep []string) bool {
	got, want := p.run(belay.Options{Chip: p.chip, KeepDType: keep}), p.run(belay.Options{})
	return slices.EqualFunc(got, want, func(g, w tensor.Named) bool {
		return golden.Tolerance{MaxError: maxError}.Compare(g.Value, w.Value) == nil
	})
}

// mend checks that the model is sick, and that tune cures it with few nodes, all of which the AI Core runs.
func (p *patient) mend(maxError float64, most int) []string {
	if p.within(10*maxError, nil) {
		p.Fatal("the fault does little harm")
	}
	found := p.tune(maxError)
	p.Logf("%d trials keep %q", found.Trials, found.Entries)
	offCore := slices.ContainsFunc(found.Kept, func(n accuracy.Kept) bool { return n.Host || n.AICPU })
	if !found.Met || !p.within(maxError, found.Entries) || len(found.Entries) > most || offCore {
		p.Errorf("tune gave %+v, want at most %d nodes that serve", found, most)
	}
	return found.Entries
}

func (p *patient) wantFirstOverflow(c *accuracy.Comparison, node string) {
	if c.FirstOverflow == nil || *c.FirstOverflow != node {
		p.Errorf("the overflows are %v, want %s first", c.Overflows, node)
	}
}

const (
	llamaNorm       = "/model/model/layers.0/input_layernorm/"
	llamaEmbeddings = "model.model.embed_tokens.weight"
	llamaWidth      = 64
)

var bothKindsOfChip = []string{"Ascend310P3", "Ascend910B1"}

// One channel of the residual stream is large, as in real language models. Its square is past 65504.
// The model has a mask too, which comes earlier and must not take the blame.
func TestSquaresOverflowInRMSNorm(t *testing.T) {
	for _, chip := range bothKindsOfChip {
		p := admit(t, "tiny_llama_kv", chip)
		for row := range slices.Chunk(p.constant(llamaEmbeddings), llamaWidth) {
			row[7] = 400
		}
		p.wantFirstOverflow(p.compare(), llamaNorm+"Pow")
		for _, node := range p.mend(1e-2, 10) { // a Pow and a ReduceMean in each of five norms
			if !strings.Contains(node, "norm/") {
				t.Errorf("%s is kept, which is in no norm", node)
			}
		}
	}
}

// This one is not planted: the model is so as it was published.
func TestSumOfSquaresOverflowsInLayerNorm(t *testing.T) {
	for _, chip := range bothKindsOfChip {
		p := admit(t, "magika", chip)
		p.wantFirstOverflow(p.compare(), "jax2tf_get_logits_/pjit_get_logits_/MagikaV2/LayerNorm_1/Sum_1")
		p.mend(1e-2, 2)
	}
}

// Where a whole row is masked, as for an empty entry of a batch, a Softmax of infinities is NaN.
func TestMaskOverflows(t *testing.T) {
	p := admit(t, "tiny_bert", "Ascend910B1")
	if c := p.compare(); c.FirstOverflow != nil {
		t.Errorf("the healthy model has the overflows %v", c.Overflows)
	}
	p.constant("/model/Constant_29_output_0")[0] = -3.4e38
	if c := p.compare(); len(c.Overflows) != 1 || !c.Overflows[0].Harmless {
		t.Errorf("with no row wholly masked, the overflows are %v, want a harmless one", c.Overflows)
	}
	clear(p.inputs["attention_mask"].(*tensor.Tensor).Bytes())
	c := p.compare()
	p.wantFirstOverflow(c, "/model/encoder/layer.0/attention/self/Add")
	if len(c.Overflows) > 0 && c.Overflows[0].Harmless {
		t.Error("the mask is called harmless")
	}
	if len(c.Weights) != 1 || c.Weights[0].Name != "/model/Constant_29_output_0" || c.Weights[0].TooLarge != 1 {
		t.Errorf("the unfit weights are %v, want the mask", c.Weights)
	}
	p.mend(1e-2, 4) // an Add and a Softmax in each of two layers
}

// A padding token's embedding is zero, so that only epsilon stands between it and a division by zero.
func TestEpsilonVanishes(t *testing.T) {
	p := admit(t, "tiny_llama_kv", "Ascend910B1")
	p.constant(llamaNorm + "Constant_1_output_0")[0] = 1e-12
	token := int(p.inputs["input_ids"].(*tensor.Tensor).Int(1))
	clear(p.constant(llamaEmbeddings)[token*llamaWidth:][:llamaWidth])
	c := p.compare()
	isEpsilon := func(w accuracy.Weight) bool { return w.Node.Name == llamaNorm+"Add" && w.TooSmall == 1 }
	if !slices.ContainsFunc(c.Weights, isEpsilon) {
		t.Errorf("the unfit weights are %v, want epsilon among them", c.Weights)
	}
	if first := slices.IndexFunc(c.Tensors, func(t accuracy.Tensor) bool { return t.Flushed > 0 }); first < 0 ||
		c.Tensors[first].Node.Name != llamaNorm+"Add" {
		t.Error("the Add of epsilon is not the first node that flushes a value to zero")
	}
	p.wantFirstOverflow(c, llamaNorm+"Div")
	p.mend(1e-2, 4)
}

// The detector works on a tile at 8192 of a large picture, where float16 counts in eights, and gives boxes
// within the tile. Nothing overflows.
func TestBoxesLoseTheirLastBits(t *testing.T) {
	const corner = 8192
	p := admit(t, "yolo_nms_head", "Ascend310P3")
	grid := p.constant("post_Constant_17_output_0")
	for i := range grid {
		grid[i] += corner
	}
	var extra onnxtest.Graph
	local := extra.Node("Sub", nil, 1, "post_nms_GatherNd_1", extra.Const(tensor.Of([]float32{corner})))
	local.Name = new("to_tile")
	extra.Output(local.Output[0], tensor.Float32)
	g := p.proto.Graph
	g.Node, g.Initializer = append(g.Node, local), append(g.Initializer, extra.Proto().Initializer...)
	g.Output = extra.Proto().Output

	if c := p.compare(); c.FirstOverflow != nil || c.AddsMost[0].Name != "to_tile" {
		t.Errorf("the overflows are %v and the culprits %v, want none and to_tile", c.Overflows, c.AddsMost)
	}
	if kept := p.mend(5e-4, 6); !slices.Contains(kept, "post_Add") {
		t.Errorf("%q are kept, without the Add of the grid", kept)
	}
}

// Being watched changes no bit, so compare must find at the outputs just what two plain runs do.
func TestCompareAgreesWithPlainRuns(t *testing.T) {
	for _, c := range cases.Models(t) {
		t.Run(c.Name, func(t *testing.T) {
			p := admit(t, c.Name, soc.Default)
			found, got, want := p.compare(), p.run(belay.Options{Chip: p.chip}), p.run(belay.Options{})
			for i, o := range found.Outputs {
				g, w := got[i].Value.(*tensor.Tensor), want[i].Value.(*tensor.Tensor)
				if w.DType() == tensor.Float16 {
					continue // its reference is in float32, as no plain run is
				}
				d := metric.Between(g, w)
				if math.Abs(float64(o.MaxError)-d.MaxError()) > 1e-6*d.MaxError() ||
					math.Abs(float64(o.Cosine)-d.Cosine()) > 1e-7 {
					t.Errorf("output %q has %+v, want an error of %g and a cosine of %g", o.Name, o, d.MaxError(),
						d.Cosine())
				}
			}
			for _, row := range found.Tensors {
				if row.Type != "" && (row.OwnError == nil || row.Unpaired > 0) {
					t.Errorf("tensor %q was not compared in full: %+v", row.Name, row)
				}
			}
		})
	}
}

// With a chip's own float32, each tensor has the reference's bits, whatever parts and layouts lie between.
func TestCompareFindsNothingInFloat32(t *testing.T) {
	for _, name := range []string{"deeplabv3_tf", "basic_pitch", "silero_vad", "tiny_gru_loop", "yolo_nms_head",
		"yunet_dynamic"} {
		model, samples, options := admit(t, name, soc.Default).open()
		options.Precision = "origin"
		found := must(accuracy.Compare(t.Context(), model, samples, accuracy.Options{Compile: options}))(t)
		for _, row := range found.Tensors {
			if row.MaxAbsError != 0 || row.Unpaired != 0 {
				t.Errorf("%s: %+v", name, row)
			}
		}
	}
}

// ONNX's own cases have every operator, type and kind of value.
func TestCompareTakesTheWholeSuite(t *testing.T) {
	compared := 0
	for _, c := range cases.Suite(t) {
		inputs, err := c.Inputs()
		if _, runErr := c.Run(belay.Options{Chip: soc.Default}); err != nil || runErr != nil {
			continue // the test of the suite judges that
		}
		p := &patient{t, &onnxpb.ModelProto{}, inputs, soc.Default}
		if err := proto.Unmarshal(must(os.ReadFile(c.Path()))(t), p.proto); err != nil {
			t.Fatal(err)
		}
		model, samples, options := p.open()
		found, err := accuracy.Compare(t.Context(), model, samples,
			accuracy.Options{Compile: options, Histograms: true})
		if err == nil {
			err = report.Comparison(c.Name, "", found).Write(io.Discard)
		}
		if compared++; err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
	if compared < 1800 {
		t.Errorf("only %d cases were compared", compared)
	}
}
