package relief

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// renderSVG returns a grid of latency plots, with a row for each scenario and a column for each contender except noSwap.
func (rs results) renderSVG() ([]byte, error) {
	contenders := contenderNames[:len(contenderNames)-1]
	plots := make([][]*plot.Plot, len(scenarioNames))
	for row, scenario := range scenarioNames {
		for column, contender := range contenders {
			p, err := rs.selectRuns(contender, scenario).buildPlot(scenario+": "+contender, column)
			if err != nil {
				return nil, err
			}
			plots[row] = append(plots[row], p)
		}
	}
	canvas := vgsvg.New(vg.Length(len(contenders))*210, vg.Length(len(plots))*140)
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	layout := draw.Tiles{Rows: len(plots), Cols: len(contenders), PadX: 8, PadY: 8, PadTop: 4, PadRight: 8, PadLeft: 4, PadBottom: 4}
	tiles := plot.Align(plots, layout, page)
	for row := range plots {
		for column, p := range plots[row] {
			p.Draw(tiles[row][column])
		}
	}
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	return svg.Bytes(), err
}

// buildPlot sorts rs by SlowCount, and returns a plot of the median run's Timeline.
func (rs results) buildPlot(title string, colorIndex int) (*plot.Plot, error) {
	p := plot.New()
	p.Title.TextStyle.Font.Size = 11
	if len(rs) == 0 {
		p.Title.Text = title + ", not run"
		p.HideAxes()
		return p, nil
	}
	p.X.Label.Text = "minutes"
	p.X.Tick.Marker = buildTicks(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	p.Y.Label.Text = "p90, ms"
	p.Y.Scale = plot.LogScale{}
	p.Y.Min = 0.5
	p.Y.Max = 1500
	p.Y.Tick.Marker = buildTicks(1, 10, 100, 1000)
	slices.SortFunc(rs, func(a, b result) int { return cmp.Compare(a.SlowCount, b.SlowCount) })
	median := rs[len(rs)/2]
	var points plotter.XYs
	for i, latency := range median.Timeline {
		if latency > 0 {
			points = append(points, plotter.XY{X: (float64(i) + 0.5) * bucketDuration.Minutes(), Y: max(p.Y.Min, latency)})
		}
	}
	line, err := plotter.NewLine(points)
	if err != nil {
		return nil, err
	}
	line.Color = plotutil.DarkColors[colorIndex]
	line.Width = 1.5
	p.Add(line)
	p.X.Min = 0
	p.Title.Text = fmt.Sprintf("%s, %.0f%% slow", title, 100*float64(median.SlowCount)/float64(median.RequestCount))
	return p, nil
}

func buildTicks(values ...int) (ticks plot.ConstantTicks) {
	for _, value := range values {
		ticks = append(ticks, plot.Tick{Value: float64(value), Label: fmt.Sprint(value)})
	}
	return ticks
}
