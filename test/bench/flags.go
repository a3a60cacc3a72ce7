package bench

import (
	"fmt"
	"slices"
	"strings"
)

// SelectNames returns the names in the comma-separated flagValue, or validNames if flagValue is empty.
// A name that is not in validNames is an error.
func SelectNames(flagValue string, validNames ...string) ([]string, error) {
	if flagValue == "" {
		return validNames, nil
	}
	selected := strings.Split(flagValue, ",")
	for _, name := range selected {
		if !slices.Contains(validNames, name) {
			return nil, fmt.Errorf("unknown name %q, expected one of %s", name, strings.Join(validNames, ", "))
		}
	}
	return selected, nil
}
