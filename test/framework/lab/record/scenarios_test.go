package main

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestScenarios(t *testing.T) {
	t.Run("MatchScripts", func(t *testing.T) {
		scripts, err := fs.Glob(guestFiles, "guest/scenarios/*.sh")
		if err != nil {
			t.Fatal(err)
		}
		var scriptNames []string
		for _, script := range scripts {
			scriptNames = append(scriptNames, strings.TrimSuffix(path.Base(script), ".sh"))
		}
		slices.Sort(scriptNames)
		expected := slices.Sorted(maps.Keys(scenarios))
		if !slices.Equal(scriptNames, expected) {
			t.Errorf("scripts are %q, expected %q", scriptNames, expected)
		}
	})
}
