// Bench times belay's simulator and onnxruntime in turn, and prints the tables of docs/performance.md.
//
//	go run ./tools/bench [flags] [FOLDER...]
//
// Each FOLDER holds a folder for each model, with model.onnx and test_data_set_0, and is summed up on its own.
// The default is $BELAY_CORPUS/models. $BELAY_PYTHON is a Python that has onnx and onnxruntime.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A bench holds the settings of one run.
type bench struct {
	out     io.Writer
	python  string
	models  *regexp.Regexp
	threads []int
	rounds  int
	turn    time.Duration
	tables  []string
}

var allTables = []string{"speed", "avx2", "start", "memory", "peak", "growth"}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if len(os.Args) > 1 && os.Args[1] == workerFlag {
		if err := serve(context.Background(), os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	b, folders, err := configure(os.Args[1:])
	if err == nil {
		err = b.run(context.Background(), folders)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func configure(args []string) (*bench, []string, error) {
	b := &bench{out: os.Stdout, python: cmp.Or(os.Getenv("BELAY_PYTHON"), "python3"), threads: []int{1, 2}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	models := flags.String("models", "", "take only the models whose names match this regular expression")
	tables := flags.String("tables", strings.Join(allTables, ","), "what to measure")
	threads := flags.Int("threads", 0, "the number of threads (default: 1, then 2)")
	flags.IntVar(&b.rounds, "rounds", 5, "how many turns each side gets")
	flags.DurationVar(&b.turn, "turn", 50*time.Millisecond, "the least length of a turn")
	if err := flags.Parse(args); err != nil {
		return nil, nil, err
	}
	if *threads < 0 || b.rounds < 1 {
		return nil, nil, fmt.Errorf("%d threads and %d rounds, want at least 1", *threads, b.rounds)
	} else if *threads > 0 {
		b.threads = []int{*threads}
	}
	b.tables = strings.Split(*tables, ",")
	for _, table := range b.tables {
		if !slices.Contains(allTables, table) {
			return nil, nil, fmt.Errorf("there is no table %q, only %v", table, allTables)
		}
	}
	folders := flags.Args()
	if corpus := os.Getenv("BELAY_CORPUS"); len(folders) == 0 && corpus != "" {
		folders = []string{filepath.Join(corpus, "models")}
	}
	if len(folders) == 0 && b.wantsModels() {
		return nil, nil, fmt.Errorf("name a folder of models, or set BELAY_CORPUS")
	}
	var err error
	b.models, err = regexp.Compile(*models)
	return b, folders, err
}

func (b *bench) wants(tables ...string) bool {
	return slices.ContainsFunc(tables, func(table string) bool { return slices.Contains(b.tables, table) })
}

func (b *bench) wantsModels() bool { return b.wants("speed", "avx2", "start", "memory") }

func (b *bench) run(ctx context.Context, folders []string) error {
	found := 0
	for _, folder := range folders {
		files, err := filepath.Glob(filepath.Join(folder, "*", "model.onnx"))
		if err != nil {
			return err
		}
		var models []string
		for _, file := range files {
			if dir := filepath.Dir(file); b.models.MatchString(filepath.Base(dir)) {
				models = append(models, dir)
			}
		}
		if found += len(models); len(models) == 0 {
			continue
		}
		if err := b.compare(ctx, filepath.Base(folder), models); err != nil {
			return err
		}
	}
	if found == 0 && b.wantsModels() {
		return fmt.Errorf("no model in %v matches %q", folders, b.models)
	}
	if b.wants("peak") {
		if err := b.peak(ctx); err != nil {
			return err
		}
	}
	if b.wants("growth") {
		return b.growth(ctx)
	}
	return nil
}
