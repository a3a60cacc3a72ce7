package main

import "testing"

func TestShiftTimes(t *testing.T) {
	tests := []struct {
		name      string
		rows      string
		expected  string
		expectErr bool
	}{
		{name: "RelativeToFirstFrame", rows: "10.00,50,0\n11.50,50,2\n", expected: "0.0,50,0\n1.5,50,2\n"},
		{name: "DropsRowsBeforeFirstFrame", rows: "9.50,50,0\n10.50,50,2\n", expected: "0.5,50,2\n"},
		{name: "RejectsRowWithoutUptime", rows: "panic,50,0\n", expectErr: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual, err := shiftTimes(test.rows, 10)
			if (err != nil) != test.expectErr {
				t.Fatalf("error is %v, expected an error: %t", err, test.expectErr)
			}
			if actual != test.expected {
				t.Errorf("rows are %q, expected %q", actual, test.expected)
			}
		})
	}
}
