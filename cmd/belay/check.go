package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/report"
	"github.com/belay/belay/lowering"
)

func checkCommand() *cobra.Command {
	var flags modelFlags
	cmd := &cobra.Command{
		Use:   "check MODEL",
		Short: "Say what runs on the device, what on the host, and why; or check a safety profile",
		Long: `Say which nodes a chip runs, which of those land on its slow AI CPU, and which are left to the host,
with the reason and what to try. Nothing is compiled. The exit code is 1 if a node runs nowhere, or with
--no-fallback if one runs on the host.

With --profile sonnx, hold an ONNX model as it is written to the draft of ONNX's safety-related profile instead.
The exit code is 0 only if it conforms.`,
		Example: `  belay check model.onnx --soc Ascend310P3
  belay check model.onnx --soc Ascend910B1 --input-shape "x:1,3,640,640" --json
  belay check model.onnx --profile sonnx`,
		Args: oneModel,
	}
	flags.add(cmd)
	asJSON := addJSONFlag(cmd)
	var profile string
	addChoice(cmd, &profile, "profile", "hold the model to a profile, not to a chip", "sonnx")
	html := addHTMLFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("profile", "html")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if profile != "" {
			return checkProfile(cmd, &flags, args[0], *asJSON)
		}
		return checkChip(cmd, &flags, args[0], *html, *asJSON)
	}
	return cmd
}

func checkChip(cmd *cobra.Command, flags *modelFlags, path, html string, asJSON bool) error {
	model, options, err := flags.open(cmd, path)
	if err != nil {
		return err
	}
	checked, err := model.Check(options)
	if err != nil {
		return err
	}
	found := newChipReport(checked)
	if html != "" {
		if err := writePage(cmd, html, report.Check(filepath.Base(path), found.headline(), checked)); err != nil {
			return err
		}
	}
	if asJSON {
		err = printJSON(cmd, found)
	} else {
		err = found.print(newPage(cmd))
	}
	switch {
	case err != nil:
		return err
	case len(found.Unsupported) > 0:
		var types []string
		for _, n := range found.Unsupported {
			types = append(types, printable(n.Type))
		}
		slices.Sort(types)
		return fmt.Errorf("unsupported in this model: %s", strings.Join(slices.Compact(types), ", "))
	case options.NoFallback && found.HostNodes > 0:
		return fmt.Errorf("the host would run %s, which --no-fallback forbids", counted(found.HostNodes, "node"))
	}
	return nil
}

type chipReport struct {
	Chip        string               `json:"soc"`
	Precision   string               `json:"precision,omitempty"`
	DeviceNodes int                  `json:"device_nodes"`
	AICPUNodes  int                  `json:"ai_cpu_nodes"` // among the device's
	HostNodes   int                  `json:"host_nodes"`
	DeviceParts int                  `json:"device_parts"`
	HostParts   int                  `json:"host_parts"`
	Unsupported []compiler.Refusal   `json:"unsupported"`
	Cut         []string             `json:"cut,omitempty"`
	Nodes       []lowering.Placement `json:"nodes"`
}

func newChipReport(c *compiler.Checked) chipReport {
	r := chipReport{
		Chip: c.Chip, Precision: c.Precision, DeviceParts: c.DeviceParts, HostParts: c.HostParts, Cut: c.Cut,
		Unsupported: append([]compiler.Refusal{}, c.Unsupported...), Nodes: append([]lowering.Placement{}, c.Nodes...),
	}
	for _, n := range c.Nodes {
		if n.Host {
			r.HostNodes++
			continue
		}
		r.DeviceNodes++
		if n.AICPU != nil {
			r.AICPUNodes++
		}
	}
	return r
}

func (r chipReport) headline() string {
	if len(r.Nodes) == 0 && len(r.Unsupported) > 0 {
		return r.Chip + " cannot run this model"
	}
	return fmt.Sprintf("%s: %s on the device in %s, %d on the host",
		target(&program.Program{Chip: r.Chip, Precision: r.Precision}),
		counted(r.DeviceNodes, "node"), counted(r.DeviceParts, "part"), r.HostNodes)
}

func (r chipReport) print(out page) error {
	var unsupported, host, slow findings
	for _, n := range r.Unsupported {
		unsupported.add(finding{n.Type, n.Reason, ""}, n.Node)
	}
	for _, n := range r.Nodes {
		if n.Host {
			host.add(finding{n.Type, n.Reason, n.Advice}, n.Node)
		} else if n.AICPU != nil {
			slow.add(finding{n.Type, "no AI Core kernel for these types: " + strings.Join(n.AICPU, ", "), ""}, n.Node)
		}
	}
	out.line("%s", r.headline())
	if r.Cut != nil {
		out.line("That is the model up to its unsupported nodes, as with --cut %s", strings.Join(r.Cut, " --cut "))
	}
	unsupported.print(out, "Unsupported, on the device and on the host")
	host.print(out, "On the host")
	slow.print(out, "On the device's AI CPU, which is slow")
	return out.Flush()
}

// finding is what is said of the nodes of one operator that share a fate.
type finding struct{ operator, reason, advice string }

// findings gathers nodes by finding, in the order that they come.
type findings struct {
	order []finding
	nodes map[finding][]string
}

func (f *findings) add(found finding, node string) {
	if f.nodes == nil {
		f.nodes = map[finding][]string{}
	}
	if f.nodes[found] == nil {
		f.order = append(f.order, found)
	}
	f.nodes[found] = append(f.nodes[found], node)
}

func (f *findings) print(out page, title string) {
	const namesPerLine = 4
	if f.order != nil {
		out.line("\n%s", title)
	}
	for _, found := range f.order {
		out.line("  %s: %s", found.operator, found.reason)
		if found.advice != "" {
			out.line("    try    %s", found.advice)
		}
		label := "nodes"
		for names := range slices.Chunk(f.nodes[found], namesPerLine) {
			out.line("    %-5s  %s", label, strings.Join(names, ", "))
			label = ""
		}
	}
}
