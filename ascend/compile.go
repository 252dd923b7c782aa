package ascend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/ascend/internal/build"
	"github.com/belay/belay/ascend/internal/cann"
	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
)

// Kinds of error, told apart with errors.Is.
var (
	// ErrNotFound means that CANN, or its atc, is not installed.
	ErrNotFound = cann.ErrNotFound
	// ErrRejected means that the compiler ran, and refused a part or crashed.
	ErrRejected = errors.New("rejected by CANN's compiler")
)

// Compile returns a copy of a program whose device parts carry their .om files. It needs CANN, but no card.
func Compile(ctx context.Context, p *program.Program, options Options) (*program.Program, error) {
	c, err := newCompiler(options)
	if err != nil {
		return nil, err
	}
	compiled := *p
	compiled.Parts = slices.Clone(p.Parts)
	for i, part := range p.Parts {
		if part.Device == nil {
			continue
		}
		device := *part.Device
		path, err := c.build(ctx, &device)
		if err != nil {
			return nil, err
		}
		if device.OM, err = os.ReadFile(path); err != nil {
			return nil, err
		}
		compiled.Parts[i].Device = &device
	}
	return &compiled, nil
}

type compiler struct {
	build.Compiler
	progress func(task string) (done func())
}

func newCompiler(options Options) (*compiler, error) {
	if route := cmp.Or(options.Route, ATC); route != ATC && route != GE {
		return nil, fault.Invalid("there is no route %q: want %s or %s", route, ATC, GE)
	}
	installation, err := cann.Find()
	if err != nil {
		return nil, err
	}
	c := build.Compiler{CANN: installation, UseGE: options.Route == GE, Cache: cacheFolder(options)}
	return &compiler{c, options.Progress}, nil
}

// cacheFolder is empty where the user has no cache folder, which matters only once something is compiled.
func cacheFolder(options Options) string {
	if folder := cmp.Or(options.cache, os.Getenv("BELAY_CACHE")); folder != "" {
		return folder
	}
	if folder, err := os.UserCacheDir(); err == nil {
		return filepath.Join(folder, "belay")
	}
	return ""
}

// build returns the path of a part's .om file in the cache.
func (c *compiler) build(ctx context.Context, part *program.DevicePart) (string, error) {
	if c.Cache == "" {
		return "", errors.New("there is no folder to keep .om files in: set BELAY_CACHE or HOME")
	}
	job, err := newJob(part)
	if err != nil {
		return "", err
	}
	path, err := c.Build(ctx, job, func() (done func()) {
		if c.progress == nil {
			return func() {}
		}
		return c.progress(fmt.Sprintf("compiling %s for %s with %s", part.Name, part.Chip, c.Name()))
	})
	if failure := (*build.Failure)(nil); errors.As(err, &failure) {
		return "", explain(failure, part)
	}
	return path, err
}

// rejection is an ErrRejected with the compiler's words.
type rejection string

func (r rejection) Error() string { return string(r) }
func (rejection) Unwrap() error   { return ErrRejected }

// advice says what to try, by the compiler's code.
var advice = map[string]string{
	"E10041": "CANN could not load the .air file that belay wrote; please report this, with the output of belay doctor",
	"EZ3002": adviceOnKernels,
	"EZ3003": adviceOnKernels,
}

const adviceOnKernels = "this CANN lacks a kernel that belay counts on: install the operator package for the chip, " +
	"or try another --precision; belay selftest lists all that it lacks"

// explain ties each of the compiler's messages to the nodes of the user's model that it is about.
func explain(failure *build.Failure, part *program.DevicePart) error {
	lines := []string{fmt.Sprintf("%s failed on %s for %s (%s)", failure.Compiler, part.Name, part.Chip, failure.Exit)}
	var tips []string
	origins := air.Origins(part.Air)
	for _, message := range failure.Messages {
		var about string
		for _, origin := range mentioned(message.Text, origins) {
			about += origin.String() + ": "
		}
		lines = append(lines, about+message.String())
		if tip := advice[message.Code]; tip != "" && !slices.Contains(tips, tip) {
			tips = append(tips, tip)
		}
	}
	return rejection(strings.Join(append(lines, tips...), "\n"))
}

// mentioned returns the origins of the GE nodes that a text names, in its order. CANN puts a name in brackets or
// quotes, or leaves it bare; a bare one counts only where it could not be a word of the sentence.
func mentioned(text string, origins map[string]ir.Origin) []ir.Origin {
	const most = 3
	var found []ir.Origin
	for start := range len(text) {
		if start > 0 && isNameByte(text[start-1]) {
			continue
		}
		before := strings.ToLower(text[max(0, start-len("type [")):start])
		if strings.HasSuffix(strings.TrimRight(before, " [:"), "type") {
			continue // a node may be named as an operator is
		}
		name := longestName(text[start:], origins)
		enclosed := start > 0 && strings.IndexByte(`[("'=:`, text[start-1]) >= 0
		if name != "" && (enclosed || !isWord(name)) && !slices.Contains(found, origins[name]) && len(found) < most {
			found = append(found, origins[name])
		}
	}
	return found
}

// longestName returns the longest of the names with which a text begins, as whole words.
func longestName(text string, origins map[string]ir.Origin) string {
	const longest = 512
	for end := min(len(text), longest); end > 0; end-- {
		rest := strings.TrimPrefix(text[end:], ".") // a full stop may follow
		if rest == "" || !isNameByte(rest[0]) {
			if origin := origins[text[:end]]; origin.Name != "" {
				return text[:end]
			}
		}
	}
	return ""
}

func isNameByte(b byte) bool {
	return b >= 0x80 || 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || strings.IndexByte("_/.-", b) >= 0
}

func isWord(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(name, "0123456789") == ""
}
