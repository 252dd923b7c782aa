package checkout

import (
	"cmp"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/onnxpb"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tests/internal/cases"
)

var update = flag.Bool("update", false, "write docs/operators.md, and add to the record of the API")

func TestOperatorsPageIsCurrent(t *testing.T) {
	const path = "../../docs/operators.md"
	layout := template.Must(template.New("operators.md.tmpl").
		Funcs(template.FuncMap{"list": func(names []string) string { return strings.Join(names, ", ") }}).
		ParseFiles("testdata/operators.md.tmpl"))
	var page strings.Builder
	err := layout.Execute(&page, surveyOperators(t))
	if err == nil && *update {
		err = os.WriteFile(path, []byte(page.String()), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	if stored, err := os.ReadFile(path); string(stored) != page.String() {
		t.Errorf("docs/operators.md is out of date (%v): run go test ./tests/checkout -run OperatorsPage -update", err)
	}
}

type operatorsPage struct {
	Families                                []soc.Family
	Rows                                    []operatorRow
	Host                                    []hostRow
	Untried, Microsoft, Published, Inferred []string
}

type operatorRow struct {
	Operator, Lowered string
	Cases             int
	Places            []string
}

type hostRow struct {
	Advice    string
	Operators []string
}

func surveyOperators(t *testing.T) operatorsPage {
	standard, microsoft := compiler.Operators()
	page := operatorsPage{Families: soc.Families(), Microsoft: microsoft}
	models, advised := oneNodeModels(t), map[string][]string{}
	for _, operator := range standard {
		if models[operator] == nil {
			page.Untried = append(page.Untried, operator)
			continue
		}
		row := operatorRow{Operator: operator, Cases: len(models[operator])}
		for _, family := range page.Families {
			nodes := placeEach(t, models[operator], family)
			if row.Places = append(row.Places, bestPlace(nodes)); family == soc.A2 {
				row.Lowered = usualOperators(nodes)
				for _, n := range nodes {
					advised[n.Advice] = append(advised[n.Advice], operator)
				}
			}
		}
		page.Rows = append(page.Rows, row)
	}
	delete(advised, "")
	for _, advice := range slices.Sorted(maps.Keys(advised)) {
		page.Host = append(page.Host, hostRow{advice, slices.Compact(advised[advice])})
	}
	for _, operator := range ge.Operators() {
		if ge.BasisOf(operator) == ge.Published {
			page.Published = append(page.Published, operator)
		} else {
			page.Inferred = append(page.Inferred, operator)
		}
	}
	return page
}

// oneNodeModels returns the suite's models that are one node of the default domain, by its operator.
func oneNodeModels(t *testing.T) map[string][][]byte {
	models := map[string][][]byte{}
	for _, c := range cases.Suite(t) {
		data, err := os.ReadFile(c.Path())
		model := &onnxpb.ModelProto{}
		if err = cmp.Or(err, proto.Unmarshal(data, model)); err != nil {
			t.Fatal(err)
		}
		if nodes := model.GetGraph().GetNode(); len(nodes) == 1 && nodes[0].GetDomain() == "" {
			models[nodes[0].GetOpType()] = append(models[nodes[0].GetOpType()], data)
		}
	}
	return models
}

// placeEach returns where each model's node runs on a chip of the family, with the nodes of its bodies.
func placeEach(t *testing.T, models [][]byte, family soc.Family) []lowering.Placement {
	chip := soc.All()[slices.IndexFunc(soc.All(), func(c *soc.Chip) bool { return c.Family == family })]
	placed := make([]lowering.Placement, len(models))
	for i, data := range models {
		model, err := compiler.Parse(data, compiler.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		checked, err := model.Check(compiler.Options{Chip: chip.Name})
		if err != nil || checked.Unsupported != nil {
			t.Fatalf("a case cannot be lowered: %v %+v", err, checked)
		}
		for _, n := range checked.Nodes {
			p := &placed[i]
			p.Host, p.AICPU, p.Operators, p.Advice = n.Host, append(p.AICPU, n.AICPU...), n.Operators, cmp.Or(p.Advice, n.Advice)
		}
	}
	return placed
}

// bestPlace returns the fastest place that any of the nodes gets, with a mark if another gets a slower one.
func bestPlace(nodes []lowering.Placement) string {
	found := map[string]bool{}
	for _, n := range nodes {
		switch {
		case n.Host:
			found["host"] = true
		case len(n.AICPU) > 0:
			found["AI CPU"] = true
		case n.Operators != nil:
			found["core"] = true
		default:
			found["none"] = true
		}
	}
	if found["core"] {
		delete(found, "none")
	}
	places := slices.DeleteFunc([]string{"none", "core", "AI CPU", "host"}, func(place string) bool {
		return !found[place]
	})
	if len(places) > 1 {
		return places[0] + `\*`
	}
	return places[0]
}

// usualOperators returns the GE operators that most of the nodes became, without the casts around them.
func usualOperators(nodes []lowering.Placement) (usual string) {
	const shown = 6
	counts := map[string]int{}
	for _, n := range nodes {
		own := slices.DeleteFunc(slices.Clone(n.Operators), func(name string) bool {
			return name == "Cast" && len(n.Operators) > 1
		})
		if len(own) > shown {
			own = append(own[:shown], "…")
		}
		if list := strings.Join(own, ", "); list != "" {
			if counts[list]++; counts[list] > counts[usual] {
				usual = list
			}
		}
	}
	return usual
}
