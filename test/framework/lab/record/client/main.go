// Command client sends requests for random keys to a server on the loopback address, at a fixed rate
// (open loop). It prints the latency of each second's requests as a line of CSV.
package main

import (
	"flag"
	"log"
	"sync/atomic"
	"time"
)

var (
	protocolName    = flag.String("protocol", "", "redis, memcached, postgres or http")
	keyCount        = flag.Int("keys", 1, "requests read the keys from 0 up to this number")
	batchSize       = flag.Int("batch", 20, "keys per request")
	requestRate     = flag.Int("rate", 100, "requests per second")
	connectionCount = flag.Int("connections", 4, "connections that send requests in parallel")
	growthRate      = flag.Int("growth", 0, "keys per second to store and add to -keys; memcached only")
	populate        = flag.Bool("populate", false, "store -keys keys and exit; memcached only")
)

func main() {
	flag.Parse()
	if err := runClient(); err != nil {
		log.Fatal(err)
	}
}

func runClient() error {
	if *populate {
		return populateKeys()
	}
	var currentKeyCount atomic.Int64
	currentKeyCount.Store(int64(*keyCount))
	requests := make(chan request, 1<<14)
	intervals := make(chan *sampleInterval, 1<<10)
	errs := make(chan error)
	for range *connectionCount {
		server, err := dialServer(*protocolName)
		if err != nil {
			return err
		}
		go func() { errs <- sendRequests(server, requests, &currentKeyCount) }()
	}
	if *growthRate > 0 {
		go func() { errs <- growKeys(&currentKeyCount) }()
	}
	go func() { errs <- scheduleRequests(requests, intervals) }()
	go printLatency(intervals)
	return <-errs
}

func populateKeys() error {
	server, err := dialServer("memcached")
	if err != nil {
		return err
	}
	return storeMemcachedKeys(server, 0, *keyCount)
}

// growKeys stores -growth new keys per second, and adds them to currentKeyCount.
func growKeys(currentKeyCount *atomic.Int64) error {
	server, err := dialServer("memcached")
	if err != nil {
		return err
	}
	for {
		time.Sleep(time.Second)
		if err := storeMemcachedKeys(server, int(currentKeyCount.Load()), *growthRate); err != nil {
			return err
		}
		currentKeyCount.Add(int64(*growthRate))
	}
}
