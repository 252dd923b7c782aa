package simcann

import (
	"bytes"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/om"
	"github.com/belay/belay/internal/program"
)

// Encode returns the simulated .om file of a program that is one device part: a header, and then the program.
func Encode(p *program.Program) ([]byte, error) {
	if p.OnlyDevicePart() == nil {
		return nil, fault.Unsupported("the model is not one device part, as a .om file is: belay check says why")
	}
	var body bytes.Buffer
	if err := p.Write(&body); err != nil {
		return nil, err
	}
	return om.Simulate(p.Chip, body.Bytes()), nil
}

// Decode returns the part in a simulated .om file, whose memory it shares.
func Decode(file []byte) (*program.DevicePart, error) {
	if err := om.Check(file); err != nil {
		return nil, err
	}
	if !om.Simulated(file) {
		return nil, fault.Unsupported("this is a real .om file, which holds a chip's machine code: " +
			"convert the model with the simulated toolkit's atc")
	}
	p, err := program.Read(file[om.HeaderSize:], 0)
	if err != nil {
		return nil, err
	}
	if p.OnlyDevicePart() == nil {
		return nil, fault.Invalid("damaged .om file: it does not hold just one device part")
	}
	return p.OnlyDevicePart(), nil
}
