package main

import (
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/feed"
)

// imageFlags are the flags that say how a PNG or JPEG file becomes an input.
type imageFlags struct {
	base        feed.ImageOptions
	size        string
	mean, scale []string
}

func (f *imageFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.size, "image-size", "",
		"stretch an image to `WxH`; by default to the input's size, where that is fixed")
	addChoice(cmd, &f.base.Layout, "image-layout", "an image's axes, if the input's shape does not tell",
		feed.Layouts...)
	addChoice(cmd, &f.base.Channels, "image-channels", "an image's channels, by default rgb or gray",
		feed.ChannelOrders...)
	flags.StringSliceVar(&f.mean, "image-mean", nil,
		"subtract these `numbers` from pixels of 0 to 255: one, or one for each channel")
	flags.StringSliceVar(&f.scale, "image-scale", nil, "then multiply by these `numbers`, such as 1/255")
}

func (f *imageFlags) options() (o feed.ImageOptions, err error) {
	o = f.base
	if f.size != "" {
		width, height, _ := strings.Cut(f.size, "x")
		o.Width, _ = strconv.Atoi(width)
		if o.Height, _ = strconv.Atoi(height); o.Width < 1 || o.Height < 1 {
			return o, usagef("--image-size is %q, want a width and a height, such as 640x480", f.size)
		}
	}
	if o.Mean, err = fractions("image-mean", f.mean); err == nil {
		o.Scale, err = fractions("image-scale", f.scale)
	}
	return o, err
}

func fractions(flag string, texts []string) (values []float64, err error) {
	for _, text := range texts {
		above, below, divided := strings.Cut(text, "/")
		if !divided {
			below = "1"
		}
		numerator, aboveErr := strconv.ParseFloat(strings.TrimSpace(above), 64)
		denominator, belowErr := strconv.ParseFloat(strings.TrimSpace(below), 64)
		value := numerator / denominator
		if aboveErr != nil || belowErr != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, usagef("--%s has %q, want a number or a fraction", flag, text)
		}
		values = append(values, value)
	}
	return values, nil
}
