package cli

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	watchPollInterval = time.Second
	// goneStatus is the state or the verdict in a tombstone row.
	goneStatus = "Gone"
)

// watchableRow is a row that watchRows can track.
type watchableRow[R any] interface {
	// getKey returns the identity of the row's object.
	getKey() string
	// newTombstone returns the row to print once the object is no longer listed.
	newTombstone() R
}

// watchRows prints all rows, and then the changed rows every watchPollInterval until
// ctx is canceled. It polls listRows because a report expires without a watch event.
func watchRows[R watchableRow[R]](ctx context.Context, printer *tablePrinter[R], listRows func() []R) error {
	var previousRows map[string]R
	for {
		currentRows, changedRows := diffRows(printer, previousRows, listRows())
		if previousRows == nil || len(changedRows) > 0 {
			err := printer.printRows(changedRows)
			if err != nil {
				return err
			}
		}
		previousRows = currentRows
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchPollInterval):
		}
	}
}

// diffRows indexes rows by key, and returns the rows that are new or changed, followed by a tombstone for each removed row.
func diffRows[R watchableRow[R]](printer *tablePrinter[R], previousRows map[string]R, rows []R) (rowsByKey map[string]R, changedRows []R) {
	rowsByKey = map[string]R{}
	for _, row := range rows {
		rowsByKey[row.getKey()] = row
		previous, existed := previousRows[row.getKey()]
		if !existed || printer.formatRowWithoutAge(previous) != printer.formatRowWithoutAge(row) {
			changedRows = append(changedRows, row)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(previousRows)) {
		if _, exists := rowsByKey[key]; !exists {
			changedRows = append(changedRows, previousRows[key].newTombstone())
		}
	}
	return rowsByKey, changedRows
}

// formatRowWithoutAge returns the row's line with an empty AGE cell, since the age changes at every poll.
func (p *tablePrinter[R]) formatRowWithoutAge(row R) string {
	return p.formatLine(func(c column[R]) string {
		if c.header == ageHeader {
			return ""
		}
		return c.format(row)
	})
}
