package vec

import (
	"fmt"
	"go/format"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

// Targets are the assembly targets.
var Targets = []Target{AVX512, AVX2, NEON}

// Arch is the GOARCH that has the target.
func (t Target) Arch() string {
	if t == NEON {
		return "arm64"
	}
	return "amd64"
}

// File collects a family of kernels, and renders their assembly and their Go declarations.
type File struct {
	name              string
	types             string
	portable          strings.Builder             // Go for every architecture
	goText, asmText   map[string]*strings.Builder // by architecture
	x86Pool, neonPool pool
	spellings         map[*ir.Instruction]spelling
}

// NewFile starts the family whose files are name_gen*.go and name_gen*.s.
func NewFile(name string) *File {
	return &File{
		name:      name,
		goText:    map[string]*strings.Builder{"amd64": {}, "arm64": {}, "other": {}},
		asmText:   map[string]*strings.Builder{"amd64": {}, "arm64": {}},
		spellings: map[*ir.Instruction]spelling{},
	}
}

// Declare emits type or constant declarations, which parameter lists may then use.
func (file *File) Declare(source string) {
	file.Assume(source)
	file.portable.WriteString("\n" + source + "\n")
}

// Assume tells the generator of types that the package declares by hand. go vet checks that the two agree.
func (file *File) Assume(source string) { file.types += source + "\n" }

// Go emits source text for one architecture: "amd64", "arm64" or "other".
func (file *File) Go(arch, source string) { file.goText[arch].WriteString("\n" + source + "\n") }

// Kernel emits body for every target, and a function name(params) that calls the active one,
// or else the package's own namePortable(params). Kernels return nothing; integers are 64 bits wide.
func (file *File) Kernel(name, params string, body func(*Fn)) {
	var names []string
	for v := range file.signature(params).Params().Variables() {
		names = append(names, v.Name())
	}
	args := strings.Join(names, ", ")
	cases := map[string]string{}
	for _, t := range Targets {
		file.Func(t, name, params, body)
		cases[t.Arch()] += fmt.Sprintf("case %s:\n%s%[1]s(%[3]s)\n", t, name, args)
	}
	call := fmt.Sprintf("%sPortable(%s)", name, args)
	for arch, list := range cases {
		file.Go(arch, fmt.Sprintf("func %s(%s) {\nswitch active {\n%sdefault:\n%s\n}\n}", name, params, list, call))
	}
	file.Go("other", fmt.Sprintf("func %s(%s) { %s }", name, params, call))
}

// Func emits body for one target, as the function name+target.
func (file *File) Func(t Target, name, params string, body func(*Fn)) {
	signature := file.signature(params)
	f := &Fn{
		Target: t, file: file, params: signature.Params(), code: ir.NewFunction(name + string(t)), regs: reg.NewCollection(),
	}
	f.code.SetSignature(gotypes.NewSignature(nil, signature))
	switch t {
	case AVX512:
		f.Lanes, f.Registers, f.arithmetic, f.machine = 16, 32, x86{f}, x86{f}
	case AVX2:
		f.Lanes, f.Registers, f.arithmetic, f.machine = 8, 16, x86{f}, x86{f}
	default:
		f.Lanes, f.Registers, f.arithmetic, f.machine = 4, 32, neon{f}, neon{f}
	}
	body(f)
	f.ret()
	if err := f.allocate(); err != nil {
		panic(fmt.Errorf("%s: %w", f.code.Name, err))
	}
	file.Go(t.Arch(), fmt.Sprintf("//go:noescape\nfunc %s(%s)", f.code.Name, params))
	file.print(f)
}

func (f *Fn) allocate() error {
	f.joinLabels()
	for _, step := range []func(*ir.Function) error{
		pass.LabelTarget, pass.CFG, pass.Liveness, pass.AllocateRegisters, pass.BindRegisters, pass.VerifyAllocation,
	} {
		if err := step(f.code); err != nil {
			return err
		}
	}
	for _, i := range f.code.Instructions() {
		for _, r := range i.Registers() {
			if r.Kind() == reg.KindVector && int(reg.ToPhysical(r).PhysicalIndex()) >= f.Registers {
				return fmt.Errorf("needs more than %d vector registers", f.Registers)
			}
		}
	}
	if f.Target == NEON {
		return nil
	}
	return pass.EnsureBasePointerCalleeSaved(f.code)
}

// joinLabels puts an empty instruction after each label, since avo allows only one label for an instruction.
func (f *Fn) joinLabels() {
	var nodes []ir.Node
	for _, n := range f.code.Nodes {
		nodes = append(nodes, n)
		if _, ok := n.(ir.Label); ok {
			nodes = append(nodes, &ir.Instruction{})
		}
	}
	f.code.Nodes = nodes
}

func (file *File) print(f *Fn) {
	var body strings.Builder
	for _, n := range f.code.Nodes {
		switch n := n.(type) {
		case ir.Label:
			fmt.Fprintf(&body, "%s:\n", n)
		case *ir.Comment:
			fmt.Fprintf(&body, "\t// %s\n", strings.Join(n.Lines, " "))
		case *ir.Instruction:
			if line := file.spell(n); line != "" {
				fmt.Fprintf(&body, "\t%s\n", line)
			}
		}
	}
	w := file.asmText[f.Target.Arch()]
	fmt.Fprintf(w, "\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n", f.code.Name, f.code.FrameBytes(), f.code.ArgumentBytes())
	if strings.Contains(body.String(), "("+neonPool+")") {
		fmt.Fprintf(w, "\tMOVD $%s<>(SB), %s\n", poolName, neonPool)
	}
	w.WriteString(body.String())
}

const header = "// Code generated by tools/asmgen. DO NOT EDIT.\n\n"

// Render returns the family's files by name.
func (file *File) Render() map[string][]byte {
	stem := file.name + "_gen"
	files := map[string][]byte{}
	for arch, constants := range map[string]*pool{"amd64": &file.x86Pool, "arm64": &file.neonPool} {
		if text := file.asmText[arch].String(); text != "" {
			files[stem+"_"+arch+".s"] = []byte(header + "#include \"textflag.h\"\n" + text + constants.text())
		}
	}
	for arch, text := range file.goText {
		if text.Len() > 0 {
			constraint := map[string]string{"other": "//go:build !amd64 && !arm64\n\n"}[arch]
			files[stem+"_"+arch+".go"] = goFile(constraint, text.String())
		}
	}
	if file.portable.Len() > 0 {
		files[stem+".go"] = goFile("", file.portable.String())
	}
	return files
}

func goFile(constraint, body string) []byte {
	source := header + constraint + "package kernel\n\n"
	for _, pkg := range []string{"math", "unsafe"} {
		if strings.Contains(body, pkg+".") {
			source += fmt.Sprintf("import %q\n", pkg)
		}
	}
	return must(format.Source([]byte(source + body)))
}

const poolName = "constants"

// pool holds a file's constants, each once.
type pool struct {
	words   []uint32
	offsets map[string]int
}

// offset returns the place of the words in the pool, in bytes.
func (p *pool) offset(words []uint32) int {
	key := fmt.Sprint(words)
	if _, ok := p.offsets[key]; !ok {
		if p.offsets == nil {
			p.offsets = map[string]int{}
		}
		p.offsets[key] = 4 * len(p.words)
		p.words = append(p.words, words...)
	}
	return p.offsets[key]
}

func (p *pool) text() string {
	if len(p.words) == 0 {
		return ""
	}
	var w strings.Builder
	for i := 0; i < len(p.words); i += 2 {
		fmt.Fprintf(&w, "\nDATA %s<>+%d(SB)/8, $0x%08x%08x", poolName, 4*i, p.words[i+1], p.words[i])
	}
	fmt.Fprintf(&w, "\nGLOBL %s<>(SB), RODATA|NOPTR, $%d\n", poolName, 4*len(p.words))
	return w.String()
}
