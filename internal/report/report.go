// Package report writes what compare and check find as one HTML page, which needs no other file and no network.
//
// All that comes from a model reaches the page as JSON, and its script sets it only as text. Besides, the page's
// policy lets no other script run and nothing be fetched.
package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/accuracy"
)

// Page is a report that is ready to be written.
type Page struct {
	Model    string    `json:"model"`
	Subtitle string    `json:"subtitle"`
	Sections []section `json:"sections"`
	Nodes    []*node   `json:"nodes"`
	Tensors  []row     `json:"tensors"` // none in the page of a check

	LeastExponent int `json:"least_exponent"` // of the histograms
}

// section is a part of the summary at the top.
type section struct {
	Title string `json:"title"`
	Lines []line `json:"lines"`
	Alarm bool   `json:"alarm"`
}

type line struct {
	Node *int   `json:"node"` // to which it leads, if any
	Lead string `json:"lead"`
	Text string `json:"text"`
}

type row struct {
	accuracy.Tensor
	At         int                    `json:"at"` // its node
	Remarks    []string               `json:"remarks"`
	Histograms [2]*accuracy.Histogram `json:"histograms"` // the chip's, and the reference's
}

// The places where a node runs.
const (
	device  = "device"
	aiCPU   = "AI CPU"
	host    = "host"
	nowhere = "unsupported"
)

// Comparison returns the page of a comparison, which should have histograms.
func Comparison(model, subtitle string, c *accuracy.Comparison) *Page {
	g := newGraph(c.Graphs)
	p := &Page{Model: model, Subtitle: subtitle, Tensors: []row{}, LeastExponent: accuracy.LeastExponent}
	for _, t := range c.Tensors {
		at := g.find(t.Node.Name, t.Type)
		if t.Node == (accuracy.Node{}) {
			at = g.find(t.Name, inputType)
		} else if t.Host {
			g.nodes[at].Place = host
		}
		p.Tensors = append(p.Tensors, row{t, at, t.Words(), [2]*accuracy.Histogram{t.Histogram, t.ReferenceHistogram}})
	}
	overflows, culprits := section{Title: "Overflows, from the first on"}, section{Title: "Nodes that add most error"}
	weights, outputs := section{Title: "Weights that do not fit in float16"}, section{Title: "Outputs"}
	for _, o := range c.Overflows {
		overflows.Alarm = overflows.Alarm || !o.Harmless
		overflows.Lines = append(overflows.Lines, g.line(o.Name, o.Type, o.String()))
	}
	for _, n := range c.AddsMost {
		text := fmt.Sprintf("adds %.3g, inherits %.3g", n.OwnError, n.Inherited)
		culprits.Lines = append(culprits.Lines, g.line(n.Name, n.Type, text))
	}
	for _, w := range c.Weights {
		weights.Lines = append(weights.Lines, line{new(g.find(w.Node.Name, w.Type)), "", w.String()})
	}
	for _, o := range c.Outputs {
		words := append([]string{fmt.Sprintf("error %.3g, cosine %.6f", o.MaxError, o.Cosine)}, o.Words()...)
		outputs.Lines = append(outputs.Lines, line{nil, o.Name, strings.Join(words, ", ")})
	}
	if p.Sections = []section{outputs}; len(c.Tensors) > 0 {
		p.Sections = []section{overflows, culprits, weights, outputs}
	}
	p.Nodes = g.laidOut()
	return p
}

// Check returns the page that says where a model's nodes run.
func Check(model, subtitle string, c *compiler.Checked) *Page {
	g := newGraph(c.Graphs)
	refused := section{Title: "Unsupported", Alarm: len(c.Unsupported) > 0}
	onHost, slow := section{Title: "On the host"}, section{Title: "On the slow AI CPU"}
	for _, placed := range c.Nodes {
		n := g.nodes[g.find(placed.Node, placed.Type)]
		n.Operators, n.Reason, n.Advice = strings.Join(placed.Operators, ", "), placed.Reason, placed.Advice
		if placed.Host {
			n.Place, onHost.Lines = host, append(onHost.Lines, g.line(n.Name, n.Type, n.Reason))
		} else if placed.AICPU != nil {
			n.Reason = "no AI Core kernel for these types: " + strings.Join(placed.AICPU, ", ")
			n.Place, slow.Lines = aiCPU, append(slow.Lines, g.line(n.Name, n.Type, n.Reason))
		}
	}
	for _, r := range c.Unsupported {
		n := g.nodes[g.find(r.Node, r.Type)]
		n.Place, n.Reason, refused.Lines = nowhere, r.Reason, append(refused.Lines, g.line(r.Node, r.Type, r.Reason))
	}
	return &Page{
		Model: model, Subtitle: subtitle, Sections: []section{refused, onHost, slow},
		Nodes: g.laidOut(), Tensors: []row{},
	}
}

func (g *graph) line(name, kind, text string) line {
	return line{new(g.find(name, kind)), fmt.Sprintf("%s (%s)", name, kind), text}
}

var (
	//go:embed page/page.html
	markup string
	//go:embed page/page.css
	style string
	//go:embed page/common.js
	commonScript string
	//go:embed page/graph.js
	graphScript string
	//go:embed page/plots.js
	plotsScript string
	//go:embed page/table.js
	tableScript string
	//go:embed page/main.js
	mainScript string
)

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	t, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	script := commonScript + graphScript + plotsScript + tableScript + mainScript
	script = strings.ReplaceAll(script, "\r\n", "\n") // as a browser reads it, whatever the checkout did
	hash := sha256.Sum256([]byte(script))
	return t.Execute(w, map[string]any{
		"Page": p, "Style": template.CSS(style), "Script": template.JS(script),
		"Hash": base64.StdEncoding.EncodeToString(hash[:]),
	})
}
