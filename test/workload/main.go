// Command workload allocates memory, serves simulated requests from a working set within it, and prints
// their latency. With no flags it only waits for a signal, so it is also used as the pod sandbox image.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/swapsched/swapsched/test/workload/latency"
)

var (
	allocateMiB     = flag.Int("hold", 0, "MiB to allocate at startup")
	workingSetMiB   = flag.Int("hot", 0, "size in MiB of the working set, the part of -hold that requests access")
	requestRate     = flag.Int("rate", 25, "requests per second")
	pagesPerRequest = flag.Int("pages", 200, "pages accessed per request")
	sequential      = flag.Bool("in-order", false, "access the working set sequentially instead of randomly")
	growthMiB       = flag.Int("grow", 0, "MiB by which the working set grows")
	growthDuration  = flag.Duration("grow-for", time.Second, "duration of the growth by -grow")
	logPath         = flag.String("log", "", "path of a file to append to indefinitely, as a logging sidecar does")
	printPath       = flag.String("show", "", "path of a file to print at startup")

	// These are absolute times, so that a replacement pod continues the schedule of the evicted pod.
	growthStart, serveStart, serveEnd time.Time
)

func main() {
	flag.TextVar(&growthStart, "grow-at", time.Time{}, "RFC 3339 time at which the working set starts to grow")
	growFromStart := flag.Bool("grow-from-start", false, "start the growth when the process starts, instead of at -grow-at")
	flag.TextVar(&serveStart, "from", time.Time{}, "RFC 3339 time of the first request")
	flag.TextVar(&serveEnd, "until", time.Now().AddDate(1, 0, 0), "RFC 3339 time at which requests stop")
	flag.Parse()
	if *growFromStart {
		growthStart = time.Now()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		if err := runWorkload(); err != nil {
			log.Fatal(err)
		}
	}()
	<-ctx.Done()
}

func runWorkload() error {
	if *printPath != "" {
		return printFile(*printPath)
	}
	if *logPath != "" {
		return writeLog(*logPath)
	}
	if *allocateMiB == 0 {
		return nil
	}
	// The memory is mapped outside the Go heap, so that only requests access it.
	sizeBytes := (*allocateMiB + *growthMiB) << 20
	memory, err := syscall.Mmap(-1, 0, sizeBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return err
	}
	workingSet := growWorkingSet(memory[:0])
	dirtyPages(memory[(*workingSetMiB+*growthMiB)<<20:])
	if err := printRequests(nil); err != nil {
		return err
	}
	if *workingSetMiB == 0 {
		return nil
	}
	time.Sleep(time.Until(serveStart))
	return serveRequests(workingSet)
}

func printFile(path string) error {
	contents, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(contents)
	return err
}

// dirtyPages writes a non-zero byte to each page of memory. The kernel would not write a zero-filled page to swap.
func dirtyPages(memory []byte) {
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
}

// growWorkingSet returns workingSet extended to -hot plus the elapsed fraction of -grow, and dirties the new pages.
func growWorkingSet(workingSet []byte) []byte {
	elapsedFraction := min(1, max(0, time.Since(growthStart).Seconds()/growthDuration.Seconds()))
	targetMiB := *workingSetMiB + int(elapsedFraction*float64(*growthMiB))
	grown := workingSet[:max(len(workingSet), targetMiB<<20)]
	dirtyPages(grown[len(workingSet):])
	return grown
}

// writeLog appends 256 KiB to the file at path every 250 ms, and syncs it. It returns only on an error.
func writeLog(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	block := make([]byte, 256<<10)
	for {
		if _, err := file.Write(block); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// serveRequests runs requests at the fixed -rate (open loop), and measures each latency from the request's due time.
// It aborts a request after latency.Timeout.
func serveRequests(workingSet []byte) error {
	var requests []latency.Request
	pageIndex := 0
	lastPrintTime := time.Now()
	for due := time.Now(); due.Before(serveEnd); due = due.Add(time.Second / time.Duration(*requestRate)) {
		time.Sleep(time.Until(due))
		faultsBefore := getMajorFaultCount()
		workingSet = growWorkingSet(workingSet)
		pageCount := len(workingSet) / os.Getpagesize()
		for i := 0; i < *pagesPerRequest && time.Since(due) < latency.Timeout; i++ {
			if *sequential {
				pageIndex++
			} else {
				pageIndex = rand.Int()
			}
			workingSet[pageIndex%pageCount*os.Getpagesize()+1]++
		}
		requests = append(requests, latency.Request{Due: due, Latency: time.Since(due), HadMajorFault: getMajorFaultCount() > faultsBefore})
		if time.Since(lastPrintTime) >= latency.ReportInterval || len(requests) == *requestRate {
			if err := printRequests(requests); err != nil {
				return err
			}
			lastPrintTime = time.Now()
			requests = requests[:0]
		}
	}
	return printRequests(requests)
}

func getMajorFaultCount() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // Getrusage fails only for invalid arguments.
	return usage.Majflt
}

// printRequests prints requests to stdout as one latency.Line.
func printRequests(requests []latency.Request) error {
	return json.NewEncoder(os.Stdout).Encode(latency.Line{At: time.Now(), Requests: requests})
}
