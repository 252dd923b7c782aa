package checkout

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/report"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

const (
	chainLength = 5000
	width       = 64
	markupName  = `</script><img src="/stray" onerror="window.hacked=1"><!-- & ` + "\u2028"
)

// longModel is a chain of Neg nodes. The one in the middle is an Exp that overflows, with markup for a name.
// At the end is a Conv.
func longModel(t *testing.T) *compiler.Model {
	var g onnxtest.Graph
	x := g.Input("x", tensor.Float32, 1, 1, 1, width)
	for i := range chainLength {
		op, name, operands := "Neg", fmt.Sprint("n", i), []string{x}
		switch i {
		case chainLength / 2:
			op, name = "Exp", markupName
		case chainLength - 1:
			op, operands = "Conv", append(operands, g.Const(tensor.Of([]float32{0.5}, 1, 1, 1, 1)))
		}
		n := g.Node(op, nil, 1, operands...)
		n.Name, n.Output[0], x = &name, name, name
	}
	g.Output(x, tensor.Float32)
	model, err := compiler.Parse(onnxtest.Bytes(g.Model(21)), compiler.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// seen is what testdata/driver.html writes down.
type seen struct {
	Error, Chosen, Count, SortedFirst, AfterRow, AfterGraph, AfterPlot string
	Found                                                              []string
	Elements, Painted, AtTheEnd, Injected                              int
}

var nearTheMiddle = regexp.MustCompile(`^n2[45]\d\d `)

func browse(t *testing.T, page *report.Page) (s seen) {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("BELAY_CORPUS") == "" {
		t.Skip("chromium is not installed")
	} else if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/report.html":
			if err := page.Write(w); err != nil {
				t.Error(err)
			}
		case "/driver.html":
			http.ServeFile(w, r, "testdata/driver.html")
		case "/favicon.ico": // the driver's
		default:
			t.Errorf("the page asked for %s", r.URL)
		}
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it will not start as root
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, append(args, server.URL+"/driver.html")...).Output()
	found := regexp.MustCompile(`(?s)<pre id="seen">(.+?)</pre>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("chromium: %v\n%s", err, dom)
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &s); err != nil || s.Error != "" {
		t.Fatal(err, s.Error)
	}
	if s.Injected != 0 || s.Elements > 2000 || s.AtTheEnd == 0 || !slices.Equal(s.Found, []string{"n4321"}) ||
		s.AfterRow != "n4321 (Neg)" || s.AfterGraph != "n4322 (Neg)" || !nearTheMiddle.MatchString(s.AfterPlot) {
		t.Errorf("the reader saw %+v", s)
	}
	return s
}

func TestPageOfAComparison(t *testing.T) {
	samples := accuracy.Samples{Count: 1, Read: func(int, []program.Port) ([]tensor.Value, error) {
		return []tensor.Value{tensor.Of(slices.Repeat([]float32{12, 1}, width/2), 1, 1, 1, width)}, nil
	}}
	options := accuracy.Options{Compile: compiler.Options{Chip: "Ascend310P3"}, Histograms: true}
	found, err := accuracy.Compare(t.Context(), longModel(t), samples, options)
	if err != nil {
		t.Fatal(err)
	}
	s := browse(t, report.Comparison(markupName, markupName, found))
	if s.Chosen != markupName+" (Exp)" || s.Count != "5001 of 5001" || s.Painted != 3 || s.SortedFirst != markupName {
		t.Errorf("the reader saw %+v", s)
	}
}

func TestPageOfACheck(t *testing.T) {
	checked, err := longModel(t).Check(compiler.Options{Chip: "Ascend310P3", Precision: lowering.FP16,
		Keep: []string{"n4999"}})
	if err != nil {
		t.Fatal(err)
	}
	s := browse(t, report.Check(markupName, markupName, checked))
	if s.Chosen != "n4999 (Conv)" || s.Count != "5000 of 5000" || s.Painted != 2 {
		t.Errorf("the reader saw %+v", s)
	}
}
