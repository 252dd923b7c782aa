package export

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/ir"
)

// Drawing returns g in Graphviz's language. Nodes are boxes that list their constants, edges bear types,
// and each body is a cluster.
func Drawing(g *ir.Graph) string {
	d := &drawing{source: map[*ir.Value]int{}}
	d.nodes.WriteString("digraph {\n  node [shape=box, fontname=Helvetica]\n  edge [fontname=Helvetica, fontsize=10]\n")
	d.parameters(g.Inputs)
	d.graph(g)
	for i, v := range g.Outputs {
		d.edge(v, d.vertex("ellipse", append([]string{g.OutputNames[i]}, constants(v)...)...), "solid")
	}
	return d.nodes.String() + d.edges.String() + "}\n"
}

type drawing struct {
	nodes, edges strings.Builder // apart, since an edge inside a cluster draws both its ends into it
	source       map[*ir.Value]int
	count        int
}

func (d *drawing) vertex(shape string, lines ...string) int {
	d.count++
	fmt.Fprintf(&d.nodes, "  n%d [shape=%s, label=%s]\n", d.count, shape, label(lines...))
	return d.count
}

func (d *drawing) edge(v *ir.Value, to int, style string) {
	if from, ok := d.source[v]; ok {
		fmt.Fprintf(&d.edges, "  n%d -> n%d [label=%s, style=%s]\n", from, to, label(v.Type.String()), style)
	}
}

func (d *drawing) parameters(values []*ir.Value) {
	for i, v := range values {
		d.source[v] = d.vertex("ellipse", cmp.Or(v.Name, "#"+strconv.Itoa(i)))
	}
}

func (d *drawing) graph(g *ir.Graph) {
	for _, n := range g.Nodes {
		id := d.vertex("box", append([]string{ir.Describe(n.Op), n.Origin.Name}, constants(n.Inputs...)...)...)
		for _, v := range n.Inputs {
			d.edge(v, id, "solid")
		}
		for i, body := range n.Bodies {
			title := label(fmt.Sprintf("body %d of %s", i, n.Op.Name()), n.Origin.Name)
			fmt.Fprintf(&d.nodes, "  subgraph cluster_%d_%d {\n  label=%s\n", id, i, title)
			d.body(body, id)
			d.nodes.WriteString("  }\n")
		}
		for _, v := range n.Outputs {
			d.source[v] = id
		}
	}
}

func (d *drawing) body(body ir.Body, holder int) {
	d.parameters(body.Parameters())
	for i, outer := range body.Captures {
		d.source[body.Inputs[len(body.Parameters())+i]] = d.source[outer]
	}
	d.graph(body.Graph)
	for _, v := range body.Outputs {
		d.edge(v, holder, "dashed")
	}
}

func constants(values ...*ir.Value) (lines []string) {
	for _, v := range values {
		if v != nil && v.Const != nil {
			lines = append(lines, cmp.Or(v.Name, "constant")+": "+v.Type.String())
		}
	}
	return lines
}

// labelEscapes keeps Graphviz from reading escapes and entities into a name.
var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// label quotes the lines that are not empty, cut short where they would swamp the drawing.
func label(lines ...string) string {
	const maxLine = 120
	var kept []string
	for _, line := range lines {
		runes := []rune(line)
		if len(runes) > maxLine {
			runes = append(runes[:maxLine], '…')
		}
		for i, r := range runes {
			if !strconv.IsGraphic(r) {
				runes[i] = '\uFFFD'
			}
		}
		if line != "" {
			kept = append(kept, labelEscapes.Replace(string(runes)))
		}
	}
	return `"` + strings.Join(kept, `\n`) + `"`
}
