package toolkit

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atcflags"
	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/simcann"
	"github.com/belay/belay/internal/soc"
)

// IsATC reports whether a program was started under the name that the stand-in for atc has.
func IsATC(arg0 string) bool { return filepath.Base(arg0) == filepath.Base(simcann.Compiler) }

const atcHelp = `belay's stand-in for atc. It takes atc's flags,
and writes a simulated .om file that only this toolkit runs.

  atc --framework=5 --model=model.onnx --soc_version=Ascend310P3 --output=model
  atc --framework=1 --model=model.air --soc_version=Ascend310P3 --output=model

See belay atc --help for the other flags.
`

// ATC is the stand-in for atc. Like atc, it says everything on one stream, and returns 0 or 255.
func ATC(args []string, out io.Writer) int {
	switch err := convert(args, out); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(out, atcHelp)
	case err != nil:
		fmt.Fprintf(out, "ATC run failed (simulated by belay)\n%v\n", err)
		return 255
	default:
		fmt.Fprintln(out, "ATC run success (simulated by belay)")
	}
	return 0
}

// The codes of atc's errors.
const (
	badArgument = "E10001"
	badModel    = "E10041"
	noKernel    = "EZ3003"
	otherError  = "E19999"
)

// coded gives an error the form of one of atc's.
func coded(code string, err error) error {
	return errors.New(code + ": " + strings.ReplaceAll(err.Error(), "\n", "\n        "))
}

func convert(args []string, out io.Writer) (err error) {
	defer fault.Recover(&err)
	command, err := atcflags.Parse(args, func(notice string) { fmt.Fprintln(out, "[WARNING]", notice) })
	if errors.Is(err, flag.ErrHelp) {
		return err
	} else if err != nil {
		return coded(badArgument, err)
	}
	p, model, err := command.Compile()
	if errors.Is(err, fault.ErrInvalid) || errors.Is(err, fs.ErrNotExist) {
		return coded(badModel, err)
	} else if err != nil {
		return coded(otherError, err)
	}
	defer model.Close()
	if model.Compiled() != nil {
		if err := checkKernels(p); err != nil {
			return err
		}
	}
	file, err := simcann.Encode(p)
	if err == nil {
		err = atomicfile.Write(context.Background(), atomicfile.Bytes(command.Output+suffix(p), file))
	}
	if err != nil {
		return coded(otherError, err)
	}
	return nil
}

// checkKernels refuses the nodes of a .air file that the chip cannot run with the types that they have.
func checkKernels(p *program.Program) error {
	chip, err := soc.Lookup(p.Chip)
	if err != nil {
		return coded(badArgument, err)
	}
	g, err := p.Parts[0].Graph()
	if err != nil {
		return coded(badModel, err)
	}
	var refusals []error
	g.Walk(func(n *ir.Node) {
		if _, plain := n.Op.(ge.Op); plain && ge.EngineFor(chip, n) == soc.None {
			operands := slices.DeleteFunc(slices.Clone(n.Inputs), func(v *ir.Value) bool { return v == nil })
			refusals = append(refusals, coded(noKernel, fmt.Errorf("%s has no kernel for [%s], optype [%s], on %v",
				chip.Name, n.Origin.Name, n.Op.Name(), ir.Types(operands))))
		}
	})
	return errors.Join(refusals...)
}

// suffix ends the output's name. atc names the host where a model has open sizes and no gears.
func suffix(p *program.Program) string {
	open := func(port program.Port) bool { _, static := port.Type.Static(); return !static }
	if len(p.Shapes.Gears) == 0 && slices.ContainsFunc(p.Inputs, open) {
		return "_linux_" + processor() + ".om"
	}
	return ".om"
}

// processor is CANN's name for this machine's architecture.
func processor() string {
	return map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
}
