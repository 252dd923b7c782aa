package program_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/onnxtest"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
)

// sample returns the file of a program that has a device part and a host part.
func sample(t testing.TB) []byte {
	t.Helper()
	model, err := compiler.Parse(onnxtest.Bytes(onnxtest.Model(t, 21, `
		(float32[2,40] x) => (y) <float32[40,40] w = {0.5}, float32[40] v = {2}> {
		  p = MatMul(x, w)
		  r = RandomUniformLike<seed = 1.0>(p)
		  y = Mul(r, v)
		  }`)), compiler.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(compiler.Options{Chip: "Ascend310P3", Outputs: []string{"p", "y"}})
	if err != nil || len(p.Parts) != 2 {
		t.Fatalf("got %v, %v; want two parts", p, err)
	}
	return write(t, p)
}

func write(t testing.TB, p *program.Program) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// repack compresses an archive, as another tool might, with each member's name and content passed through edit.
func repack(t testing.TB, file []byte, edit func(name, content string) (string, string)) []byte {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	check := func() {
		if err != nil {
			t.Fatal(err)
		}
	}
	check()
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, member := range archive.File {
		r, _ := member.OpenRaw()
		old, _ := io.ReadAll(r)
		name, content := edit(member.Name, string(old))
		w, _ := writer.Create(name)
		_, err = io.WriteString(w, content)
		check()
	}
	err = writer.Close()
	check()
	return out.Bytes()
}

func replacing(old, replacement string) func(name, content string) (string, string) {
	return func(name, content string) (string, string) {
		return strings.Replace(name, old, replacement, 1), strings.Replace(content, old, replacement, 1)
	}
}

func TestWhatIsReadIsWrittenAgainTheSame(t *testing.T) {
	file := sample(t)
	for _, form := range [][]byte{file, repack(t, file, replacing("", ""))} {
		p, err := program.Read(form, program.DefaultMaxExpansion)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(write(t, p), file) {
			t.Error("the file has changed")
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	file := sample(t)
	for want, damaged := range map[string][]byte{
		"truncated":                file[:len(file)/2],
		`"device1.air" is damaged`: bytes.Replace(file, []byte("MatMulV2"), []byte("MatMulV3"), 1),
		"it is missing":            repack(t, file, replacing("device1.air", "other.air")),
		"reaches outside":          repack(t, file, replacing("device1.air", "../device1.air")),
		"no belay program":         repack(t, file, replacing("manifest.json", "data.pkl")),
		"from a newer belay":       repack(t, file, replacing(`"format": 1`, `"format": 2`)),
		"does not hold":            repack(t, file, replacing(`"float32[2,40]"`, `"int8[2,40]"`)),
		"limit on archive":         repack(t, file, replacing("{", "{"+strings.Repeat(" ", 2<<20))),
	} {
		if _, err := program.Read(damaged, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzRead changes the text of the members, as a checksum would stop nearly any change of the archive's own bytes.
func FuzzRead(f *testing.F) {
	file := sample(f)
	texts := map[string]string{}
	repack(f, file, func(name, content string) (string, string) {
		texts[name] = content
		return name, content
	})
	f.Add(texts["manifest.json"], texts["host0.ir"], []byte{})
	f.Add("", "", file)
	f.Fuzz(func(t *testing.T, manifest, host string, whole []byte) {
		if len(whole) == 0 {
			whole = repack(t, file, func(name, content string) (string, string) {
				if changed, ok := map[string]string{"manifest.json": manifest, "host0.ir": host}[name]; ok {
					return name, changed
				}
				return name, content
			})
		}
		if err := readAndRun(t, whole); errors.Is(err, fault.ErrInternal) {
			t.Fatal(err)
		}
	})
}

func readAndRun(t *testing.T, file []byte) error {
	p, err := program.Read(file, 1<<20)
	if err != nil {
		return err
	}
	loaded, err := runner.Load(t.Context(), p, runner.Options{Threads: 1, MaxMemory: 1 << 24})
	if err != nil {
		return err
	}
	defer loaded.Close()
	for _, port := range p.Inputs {
		if count, _ := port.Type.Count().Int(); count > 1<<16 {
			return nil
		}
	}
	given := feed.New(p.Inputs, nil)
	if _, err := given.FillRandom(p.Inputs, 0); err != nil {
		return err
	}
	inputs, err := given.For(p.Inputs)
	if err == nil {
		_, err = loaded.Run(t.Context(), inputs)
	}
	return err
}
