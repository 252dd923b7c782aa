package ir

import (
	"slices"
	"strconv"
	"strings"
)

const permMark = "@perm="

// TransposedName returns the name of a value that holds the Transpose, by perm, of the model's tensor with that name.
func TransposedName(name string, perm []int) string {
	if name == "" {
		return ""
	}
	name, earlier := SplitName(name)
	axes := make([]string, len(perm))
	for i, axis := range perm {
		if len(earlier) == len(perm) {
			axis = earlier[axis]
		}
		axes[i] = strconv.Itoa(axis)
	}
	return name + permMark + strings.Join(axes, ",")
}

// SplitName undoes TransposedName. Any other name has no perm.
func SplitName(full string) (name string, perm []int) {
	at := strings.LastIndex(full, permMark)
	if at <= 0 {
		return full, nil
	}
	axes := strings.Split(full[at+len(permMark):], ",")
	for _, text := range axes {
		axis, err := strconv.Atoi(text)
		if err != nil || axis < 0 || axis >= min(len(axes), MaxRank) || slices.Contains(perm, axis) {
			return full, nil
		}
		perm = append(perm, axis)
	}
	return full[:at], perm
}
