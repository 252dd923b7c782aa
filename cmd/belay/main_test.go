package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay/belay/internal/scripttest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"belay": main}) }

func TestScripts(t *testing.T) {
	stored, err := filepath.Abs("testdata/stored")
	if err != nil {
		t.Fatal(err)
	}
	scripttest.Run(t, "STORED="+stored)
}
