package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay/belay/internal/scripttest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"belay": main}) }

func TestScripts(t *testing.T) { scripttest.Run(t) }
