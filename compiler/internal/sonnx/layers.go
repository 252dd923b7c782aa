package sonnx

import (
	"slices"
)

func checkBatchNormalization(n *node) {
	n.requireZero("training_mode", "R1", "Export the model for inference")
	if a := n.attribute("epsilon"); a != nil {
		n.require(a.GetF() > 0, "attributes", "Make it positive", "epsilon is %v", a.GetF())
	}
	for i := 1; i <= 3; i += 2 {
		if a, b := n.operand(i), n.operand(i+1); a != nil && b != nil {
			n.requireType(n.Input[i], a.DType, floats)
			n.require(a.DType == b.DType, "types", "Give them one type",
				"%q is %v and %q is %v", n.Input[i], a.DType, n.Input[i+1], b.DType)
		}
	}
	n.requireEach(4, "at least 0", nonNegative)
	x, known := n.shape(0)
	if !known || !n.require(len(x) > 0, "shapes", "Give it a batch axis", "X is a scalar") {
		return
	}
	channels := 1
	if len(x) > 1 {
		channels = x[1]
	}
	for i := 1; i <= 4; i++ {
		n.requireVector(i, channels)
	}
}

func (n *node) requireVector(i, length int) {
	if shape, known := n.shape(i); known {
		n.require(slices.Equal(shape, []int{length}), "shapes", "Give it one element for each channel",
			"%q is %v, not [%d]", n.Input[i], shape, length)
	}
}

// checkWindow checks what Conv and MaxPool share, and reports whether there are two spatial axes.
func (n *node) checkWindow(autoPadRule string) bool {
	if a := n.attribute("auto_pad"); a != nil {
		n.require(string(a.GetS()) == "NOTSET", autoPadRule, "Set it to NOTSET, and write out the pads",
			"auto_pad is %q", a.GetS())
	}
	const remedy = "Use two spatial axes: for one, add another of extent 1"
	if _, known := n.rank(0); known && !n.requireRank(0, 4, "R1", remedy) {
		return false
	}
	if a := n.attribute("kernel_shape"); a != nil &&
		!n.require(len(a.GetInts()) == 2, "R1", remedy, "kernel_shape is %v", a.GetInts()) {
		return false
	}
	for _, name := range []string{"kernel_shape", "strides", "dilations"} {
		n.requireInts(name, 2, 1)
	}
	n.requireInts("pads", 4, 0)
	return true
}

func (n *node) requireInts(name string, count int, least int64) {
	if a := n.attribute(name); a != nil {
		n.require(len(a.GetInts()) == count && slices.Min(a.GetInts()) >= least, "attributes", "Correct the attribute",
			"%s is %v, but must be %d numbers of at least %d", name, a.GetInts(), count, least)
	}
}

func checkConv(n *node) {
	if !n.checkWindow("R2") {
		return
	}
	n.requireDenotations(0, "DATA_BATCH", "DATA_CHANNEL", "DATA_FEATURE", "DATA_FEATURE")
	n.requireDenotations(1, "FILTER_OUT_CHANNEL", "FILTER_IN_CHANNEL", "FILTER_SPATIAL", "FILTER_SPATIAL")
	x, knownX := n.shape(0)
	w, knownW := n.shape(1)
	if !knownX || !knownW || !n.requireRank(1, 4, "R1", "Give the filter two spatial axes") {
		return
	}
	n.requireVector(2, w[0])
	if kernel := n.attribute("kernel_shape").GetInts(); kernel != nil {
		n.require(int(kernel[0]) == w[2] && int(kernel[1]) == w[3], "shapes", "Correct the attribute",
			"kernel_shape is %v, and W is %v", kernel, w)
	}
	group := 1
	if a := n.attribute("group"); a != nil {
		group = int(a.GetI())
	}
	switch {
	case !n.require(group == 1 || group == x[1] && group > 0, "R3", "Use one Conv for each group, and Concat them",
		"group is %d, which is neither 1 nor the %d input channels", group, x[1]):
	case !n.require(w[1]*group == x[1] && w[0]%group == 0, "shapes", "Correct the filter's shape",
		"W is %v, for %d input channels in %d groups", w, x[1], group):
	case group > 1 && w[0] != x[1]:
		n.add(Unspecified, n.own("R3"), "Use one depthwise Conv for each multiple",
			"the draft describes a depthwise Conv with as many outputs as inputs, and this has %d and %d", w[0], x[1])
	}
}

func (n *node) requireDenotations(i int, want ...string) {
	if n.operand(i) == nil {
		return
	}
	for axis, d := range n.declared[n.Input[i]].GetTensorType().GetShape().GetDim() {
		if got := d.GetDenotation(); got != "" && axis < len(want) {
			n.require(got == want[axis], "denotations", "Order the axes as Conv takes them",
				"axis %d of %q is denoted %q, not %s", axis, n.Input[i], got, want[axis])
		}
	}
}

func checkMaxPool(n *node) {
	n.requireZero("ceil_mode", "R4", "Set it to 0, and pad the end instead")
	n.requireZero("storage_order", "R5", "Set it to 0")
	planar := n.checkWindow("R3")
	kernel, pads := n.attribute("kernel_shape").GetInts(), n.attribute("pads").GetInts()
	if !planar || len(kernel) != 2 || len(pads) != 4 {
		return
	}
	for axis, size := range kernel {
		if dilations := n.attribute("dilations").GetInts(); len(dilations) == 2 {
			size = dilations[axis]*(size-1) + 1
		}
		pad := max(pads[axis], pads[axis+2])
		n.require(size > pad, "attributes", "Pad by less than the window",
			"on spatial axis %d a window of %d fits inside a pad of %d", axis, size, pad)
	}
}

func checkLSTM(n *node) {
	for i := 1; i < len(n.Input); i++ {
		if n.connected(i) && n.typed {
			n.require(n.stored[n.Input[i]], "constants", "Store it as an initializer", "%q is not a constant",
				n.Input[i])
		}
	}
	n.requireFlag("input_forget", "attributes")
	n.requireFlag("layout", "attributes")
	for names := range slices.Chunk(n.attribute("activations").GetStrings(), 3) {
		n.require(len(names) == 3 && (string(names[0]) == "Sigmoid" || string(names[0]) == "Relu") &&
			string(names[1]) == "Tanh" && string(names[2]) == "Tanh",
			"activations", "Use Sigmoid, Tanh, Tanh or Relu, Tanh, Tanh", "its activations are %q", names)
	}
}
