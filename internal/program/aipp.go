package program

import (
	"errors"
	"slices"
)

// AIPP is the preparation of images that atc puts before a part's graph.
// The part's own Inputs and Shapes then describe the images.
type AIPP struct {
	Config       string `json:"config"` // the text for atc's --insert_op_conf
	ChannelsLast bool   `json:"channels_last,omitempty"`
	// Inputs and Shapes are the graph's. The gears are in the order of the part's.
	Inputs []Port `json:"inputs"`
	Shapes Shapes `json:"shapes,omitzero"`
}

// GraphInputs returns the inputs of the part's graph and their restrictions, which are what atc is told.
func (d *DevicePart) GraphInputs() ([]Port, Shapes) {
	if d.AIPP == nil {
		return d.Inputs, d.Shapes
	}
	return d.AIPP.Inputs, d.AIPP.Shapes
}

// GraphGears returns a function from one of the part's gears to the open sizes that the graph's inputs have in it,
// by which AscendCL knows the gear. The function does not hold on to the part.
func (d *DevicePart) GraphGears() func(gear []int) []int {
	outer := d.Shapes.Gears
	_, inner := d.GraphInputs()
	return func(gear []int) []int {
		if at := slices.IndexFunc(outer, func(other []int) bool { return slices.Equal(other, gear) }); at >= 0 {
			return inner.Gears[at]
		}
		return gear
	}
}

func (d *DevicePart) validateAIPP() error {
	inputs, shapes := d.GraphInputs()
	if len(inputs) != len(d.Inputs) || len(shapes.Gears) != len(d.Shapes.Gears) {
		return errors.New("its inputs or gears are not as many behind AIPP as before it")
	}
	return shapes.validate(inputs)
}
