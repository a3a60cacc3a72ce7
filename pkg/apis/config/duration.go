package config

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// Duration is written as 30s or 0.5m. Unlike metav1.Duration it accepts a bare 0,
// and its error names the expected format.
type Duration struct{ time.Duration }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	parsed, err := time.ParseDuration(strings.Trim(string(data), `"`))
	if err != nil {
		return errors.New("must be a duration with a unit of ms, s, m or h, such as 30s, or 168h for 7 days")
	}
	d.Duration = parsed
	return nil
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }
