package main

import (
	"context"
	"encoding/xml"

	"github.com/belay/belay/internal/atomicfile"
)

// junitSuite is a report in the XML that CI systems read.
type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
}

// writeJUnit writes a test case for each output, or one for the error that kept them from being compared.
func writeJUnit(ctx context.Context, path, model string, report verifyReport, cause error) error {
	suite := junitSuite{Name: model}
	if cause != nil {
		suite.Errors, suite.Cases = 1, []junitCase{{Name: "run", Class: model, Error: &junitProblem{cause.Error()}}}
	}
	for _, output := range report.Outputs {
		c := junitCase{Name: output.Name, Class: model}
		if !output.Passed {
			suite.Failures++
			c.Failure = &junitProblem{output.Mismatch}
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Tests = len(suite.Cases)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(context.WithoutCancel(ctx), atomicfile.Bytes(path, []byte(xml.Header+string(text)+"\n")))
}
