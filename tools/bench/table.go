package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A sample is one figure, measured once in each round.
type sample []float64

// quantile interpolates between the sorted values.
func (s sample) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	below, share := math.Modf(q * float64(len(s)-1))
	i := int(below)
	return sorted[i] + share*(sorted[min(i+1, len(s)-1)]-sorted[i])
}

func (s sample) median() float64 { return s.quantile(0.5) }

// String gives the median, and half the distance between the quartiles as a share of it.
func (s sample) String() string {
	median := s.median()
	digits := max(0, 2-int(math.Floor(math.Log10(median))))
	if len(s) == 1 {
		return fmt.Sprintf("%.*f", digits, median)
	}
	return fmt.Sprintf("%.*f ±%.0f%%", digits, median, 50*(s.quantile(0.75)-s.quantile(0.25))/median)
}

// A table sets two sides beside each other, in Markdown.
type table struct {
	title  string
	heads  [3]string // of the names, the numerators and the denominators
	names  []string
	rows   [][2]sample
	ratios []float64
}

func (t *table) add(name string, numerator, denominator sample) {
	t.names, t.rows = append(t.names, name), append(t.rows, [2]sample{numerator, denominator})
	t.ratios = append(t.ratios, numerator.median()/denominator.median())
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// print writes the table, unless it is empty.
func (t *table) print(w io.Writer) error {
	if len(t.rows) == 0 {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n| %s | ratio |\n|---|--:|--:|--:|\n", t.title, strings.Join(t.heads[:], " | "))
	for i, row := range t.rows {
		fmt.Fprintf(&text, "| %s | %v | %v | %.2f |\n", t.names[i], row[0], row[1], t.ratios[i])
	}
	fmt.Fprintf(&text, "\nGeometric mean %.2f; least %.2f; most %.2f.\n\n",
		geometricMean(t.ratios), slices.Min(t.ratios), slices.Max(t.ratios))
	_, err := io.WriteString(w, text.String())
	return err
}
