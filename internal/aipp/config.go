// Package aipp is static AIPP: the unit of an Ascend chip that turns camera images into a model's input.
//
// On a card, atc inserts it from a configuration file. Here the same file gives core operators. They follow the
// formulas that Huawei publishes; where those are silent, docs/aipp.md says what was assumed.
package aipp

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/belay/belay/internal/aipp/aipppb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/textfile"
)

// Config is a configuration file: the steps for one input or more.
type Config struct {
	steps []step
	// Text is the file, as atc is to be given it.
	Text string
	// ChannelsLast says that the model's inputs are NHWC where their shapes would also allow NCHW.
	ChannelsLast bool
}

type step struct{ *aipppb.Step }

// Read is Parse for a file.
func Read(path string) (*Config, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	c, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads a configuration, and checks all that does not depend on the model.
func Parse(text string) (*Config, error) {
	var file aipppb.File
	if err := prototext.Unmarshal([]byte(text), &file); err != nil {
		_, cause, _ := strings.Cut(err.Error(), "proto:")
		return nil, fault.Invalid("not an AIPP configuration: %s", strings.TrimSpace(cause))
	}
	if len(file.GetAippOp()) == 0 {
		return nil, fault.Invalid("not an AIPP configuration: it has no aipp_op")
	}
	c := &Config{Text: text}
	for i, s := range file.GetAippOp() {
		c.steps = append(c.steps, step{s})
		if err := c.steps[i].check(); err != nil {
			return nil, fmt.Errorf("aipp_op %d: %w", i+1, err)
		}
	}
	return c, nil
}

// bounds gives the range of the fields whose names begin or end with each key.
var bounds = []struct {
	key         string
	least, most float64
}{
	{"src_image_size_", 0, 4096}, {"load_start_pos_", 0, 4095}, {"crop_size_", 0, 4096}, {"_padding_size", 0, 4096},
	{"matrix_", -32768, 32767}, {"input_bias_", 0, 255}, {"output_bias_", 0, 255}, {"mean_chn_", 0, 255},
	{"min_chn_", -65504, 65504}, {"var_reci_chn_", -65504, 65504}, {"padding_value", -65504, 65504},
}

func (s step) check() error {
	switch format := s.GetInputFormat(); {
	case s.GetAippMode() == aipppb.Step_dynamic:
		return fault.Unsupported("dynamic AIPP (aipp_mode: dynamic) is not supported: use static, or plain atc")
	case s.GetAippMode() != aipppb.Step_static:
		return fault.Invalid("aipp_mode is missing, want static")
	case format == aipppb.Step_UNDEFINED:
		return fault.Invalid("input_format is missing, want %s", formatNames)
	case channels[format] == 0:
		return fault.Unsupported("input_format %v is not supported, want %s", format, formatNames)
	case s.GetResize() || s.GetSingleLineMode() || s.GetSupportRotation():
		return fault.Unsupported("resize, single_line_mode and support_rotation are not supported: " +
			"Huawei lists them as reserved")
	case s.InputEdgeIdx != nil:
		return fault.Unsupported("input_edge_idx is not supported: AIPP applies to every use of the input")
	case s.GetCscSwitch() && format == aipppb.Step_YUV400_U8:
		return fault.Invalid("csc_switch needs three channels, and YUV400_U8 has one")
	case (s.GetCrop() || s.GetPadding()) && (s.GetSrcImageSizeW() == 0 || s.GetSrcImageSizeH() == 0):
		return fault.Invalid("crop and padding need src_image_size_w and src_image_size_h")
	case s.subsampled() && s.GetCrop() && (s.GetLoadStartPosW()|s.GetLoadStartPosH())&1 != 0:
		return fault.Invalid("load_start_pos_w and load_start_pos_h must be even for YUV420SP_U8")
	}
	fields := s.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		name := string(fields.Get(i).Name())
		for _, b := range bounds {
			if !strings.HasPrefix(name, b.key) && !strings.HasSuffix(name, b.key) {
				continue
			}
			if value := s.number(name); !(b.least <= value && value <= b.most) {
				return fault.Invalid("%s is %v, want %v to %v", name, value, b.least, b.most)
			}
		}
	}
	return nil
}

const formatNames = "YUV420SP_U8, RGB888_U8, XRGB8888_U8 or YUV400_U8"

// channels gives the channels of a pixel in each format.
var channels = map[aipppb.Step_Format]int{
	aipppb.Step_YUV420SP_U8: 3, aipppb.Step_RGB888_U8: 3, aipppb.Step_XRGB8888_U8: 4, aipppb.Step_YUV400_U8: 1,
}

func (s step) subsampled() bool { return s.GetInputFormat() == aipppb.Step_YUV420SP_U8 }

func (s step) field(name string) protoreflect.FieldDescriptor {
	return s.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name))
}

// number returns the value of a numeric field, or its default.
func (s step) number(name string) float64 {
	value := s.ProtoReflect().Get(s.field(name))
	if s.field(name).Kind() == protoreflect.FloatKind {
		return value.Float()
	}
	return float64(value.Int())
}

// perChannel returns the fields prefix0, prefix1 and so on.
func (s step) perChannel(prefix string, count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = s.number(fmt.Sprint(prefix, i))
	}
	return values
}

// matrix returns the colour matrix, by rows. What the file omits is BT.601's, to BGR or from RGB.
func (s step) matrix() []float64 {
	values := []float64{66, 129, 25, -38, -74, 112, 112, -94, -18}
	if s.subsampled() {
		values = []float64{298, 516, 0, 298, -100, -208, 298, 0, 409}
	}
	for i := range values {
		if name := fmt.Sprintf("matrix_r%dc%d", i/3, i%3); s.ProtoReflect().Has(s.field(name)) {
			values[i] = s.number(name)
		}
	}
	return values
}
