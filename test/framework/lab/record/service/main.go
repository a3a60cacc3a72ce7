// Command service is an HTTP service with a cache on the Go heap. GET /1,2,3 returns a summary of those entries.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strconv"
	"strings"
)

const payloadBytes = 4000

var entryCount = flag.Int("entries", 1, "cache entries of about one page each")

// entry holds pointers, so every garbage collection reads it. No collection reads the bytes of payload.
type entry struct {
	name    string
	labels  map[string]string
	payload []byte
}

type cache map[string]*entry

func main() {
	flag.Parse()
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", buildCache(*entryCount)))
}

func buildCache(count int) cache {
	entries := cache{}
	for index := range count {
		id := strconv.Itoa(index)
		entries[id] = &entry{
			name:    "entry-" + id,
			labels:  map[string]string{"id": id},
			payload: bytes.Repeat([]byte("x"), payloadBytes),
		}
	}
	return entries
}

func (c cache) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	var summary bytes.Buffer
	for id := range strings.SplitSeq(strings.TrimPrefix(request.URL.Path, "/"), ",") {
		cached, found := c[id]
		if !found {
			http.NotFound(response, request)
			return
		}
		fmt.Fprintln(&summary, cached.name, cached.labels["id"], cached.payload[0])
	}
	_, _ = summary.WriteTo(response) // The client reports a broken connection.
}
