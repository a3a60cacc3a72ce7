package plot

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode"

	// A charting library would embed its fonts, and increase the agent's memory usage by 20%.
	svg "github.com/ajstarks/svgo"

	"github.com/swapsched/swapsched/pkg/apis/config"
)

// Layout dimensions, in pixels.
const (
	pageWidth          = 920
	labelWidth         = 125
	rightMargin        = 20
	titleHeight        = 30
	conditionRowHeight = 17
	chartHeight        = 105
	chartGap           = 34
)

// SVG attributes for text alignment.
const (
	alignEnd    = `text-anchor="end" dy=".35em"`
	alignMiddle = `text-anchor="middle"`
)

var axisLabels = [seriesCount]string{swapSeries: "swap, MiB", refaultSeries: "refaults/s", stallSeries: "stall, %"}

// RenderSVG returns an SVG image with a column of charts for each timeline. All columns use the same y-axis ranges.
func RenderSVG(timelines []*Timeline, thresholds config.Thresholds) []byte {
	seriesThresholds := [seriesCount]float64{
		refaultSeries: float64(thresholds.RefaultsPerSecond),
		stallSeries:   float64(thresholds.StallPercent),
	}
	columnWidth := pageWidth / min(2, len(timelines))
	chartsTop := titleHeight + len(conditions)*conditionRowHeight + chartGap/2
	height := chartsTop + int(seriesCount)*(chartHeight+chartGap) + chartGap/2
	var output bytes.Buffer
	canvas := svg.New(&output)
	canvas.Start(columnWidth*len(timelines), height, `font-family="sans-serif" font-size="13"`)
	canvas.Rect(0, 0, columnWidth*len(timelines), height, "fill:white")
	for i, timeline := range timelines {
		c := column{SVG: canvas, Timeline: timeline, width: columnWidth - labelWidth - rightMargin}
		canvas.Translate(i*columnWidth+labelWidth, 0)
		canvas.Text(c.width/2, titleHeight*2/3, sanitizeText(timeline.title), alignMiddle)
		c.drawConditionRows()
		for series := range seriesCount {
			canvas.Translate(0, chartsTop+int(series)*(chartHeight+chartGap))
			axisMax := 1.1 * max(1, seriesThresholds[series], findMaxValue(timelines, series))
			c.drawChart(series, seriesThresholds[series], axisMax)
			canvas.Gend()
		}
		canvas.Text(c.width/2, height-chartGap/3, "seconds", alignMiddle)
		canvas.Gend()
	}
	canvas.End()
	return output.Bytes()
}

func findMaxValue(timelines []*Timeline, series seriesIndex) (maxValue float64) {
	for _, timeline := range timelines {
		for _, b := range timeline.buckets {
			maxValue = max(maxValue, b.maxValues[series])
		}
	}
	return maxValue
}

// sanitizeText replaces unprintable characters, because XML cannot encode control characters.
func sanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// column draws one timeline. Its charts start at x = 0, and its labels have negative x coordinates.
type column struct {
	*svg.SVG
	*Timeline
	width int
}

// getTimeRange returns the range of the x-axis in seconds, which is at least 1 s long.
func (c column) getTimeRange() (start, end float64) {
	start = c.buckets[0].start
	end = max(start+1, c.buckets[len(c.buckets)-1].end)
	return start, end
}

// scaleX converts a time in seconds to an x coordinate.
func (c column) scaleX(seconds float64) int {
	start, end := c.getTimeRange()
	return int(float64(c.width) * (seconds - start) / (end - start))
}

// drawConditionRows draws a row for each condition, with a bar for each time range in which it matches.
func (c column) drawConditionRows() {
	for i, condition := range conditions {
		y := titleHeight + i*conditionRowHeight
		c.Text(-6, y+conditionRowHeight/2, condition.formatLabel(), alignEnd)
		for _, segment := range c.findSegments(func(b bucket) bool { return b.conditionMask&(1<<i) != 0 }) {
			left := c.scaleX(segment[0].start)
			right := c.scaleX(segment[len(segment)-1].end)
			c.Rect(left, y+2, max(1, right-left), conditionRowHeight-4, "fill:"+condition.color)
		}
	}
}

// drawChart draws one series, with gaps for unknown values, and a dashed line at threshold if that is positive.
func (c column) drawChart(series seriesIndex, threshold, axisMax float64) {
	scaleY := func(value float64) int { return chartHeight - int(chartHeight*value/axisMax) }
	c.Text(-chartHeight/2, -70, axisLabels[series], `transform="rotate(-90)"`, alignMiddle)
	for _, value := range calculateTicks(0, axisMax) {
		c.Line(0, scaleY(value), c.width, scaleY(value), "stroke:#e4e4e4")
		c.Text(-6, scaleY(value), formatTick(value), alignEnd)
	}
	for _, seconds := range calculateTicks(c.getTimeRange()) {
		c.Line(c.scaleX(seconds), 0, c.scaleX(seconds), chartHeight, "stroke:#e4e4e4")
		c.Text(c.scaleX(seconds), chartHeight+chartGap/2, formatTick(seconds), alignMiddle)
	}
	if threshold > 0 {
		c.Line(0, scaleY(threshold), c.width, scaleY(threshold), "stroke:#707070;stroke-dasharray:5 4")
	}
	for _, segment := range c.findSegments(func(b bucket) bool { return b.maxValues[series] >= 0 }) {
		xs := []int{c.scaleX(segment[0].start)}
		ys := []int{scaleY(segment[0].maxValues[series])}
		for _, b := range segment {
			xs = append(xs, c.scaleX(b.end))
			ys = append(ys, scaleY(b.maxValues[series]))
		}
		c.Polyline(xs, ys, "fill:none;stroke:#0072b2;stroke-width:1.5;stroke-linejoin:round")
	}
}

// calculateTicks returns at most 6 integers in [low, high]. Their step is 1, 2 or 5 times a power of 10.
func calculateTicks(low, high float64) (ticks []float64) {
	step := 1.0
	for i := 0; (high-low)/step >= 6; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	for i := range 6 {
		tick := (math.Ceil(low/step) + float64(i)) * step
		if tick <= high {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

func formatTick(value float64) string { return strconv.FormatFloat(value, 'f', 0, 64) }
