package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
)

// memcachedValueBytes makes an item, with its header, about one page.
const memcachedValueBytes = 4000

type protocol struct {
	port int
	// startSession is nil if the protocol has no handshake.
	startSession func(*connection) error
	// getKeys sends one request and reads its response. A missing key is an error.
	getKeys func(*connection, []int64) error
}

var protocols = map[string]protocol{
	"redis":     {port: 6379, getKeys: getRedisKeys},
	"memcached": {port: 11211, getKeys: getMemcachedKeys},
	"postgres":  {port: 5432, startSession: startPostgresSession, getKeys: getPostgresRows},
	"http":      {port: 8080, getKeys: getHTTPEntries},
}

type connection struct {
	net.Conn
	reader   *bufio.Reader
	protocol protocol
}

func dialServer(name string) (*connection, error) {
	selected, found := protocols[name]
	if !found {
		return nil, fmt.Errorf("unknown -protocol %q", name)
	}
	socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", selected.port))
	if err != nil {
		return nil, err
	}
	server := &connection{Conn: socket, reader: bufio.NewReaderSize(socket, 128<<10), protocol: selected}
	if selected.startSession == nil {
		return server, nil
	}
	return server, selected.startSession(server)
}

// readLine returns the rest of a line that starts with prefix.
func (c *connection) readLine(prefix string) (string, error) {
	line, err := c.reader.ReadString('\n')
	if err != nil {
		return "", err
	}
	rest, found := strings.CutPrefix(line, prefix)
	if !found {
		return "", fmt.Errorf("response line is %q, expected prefix %q", line, prefix)
	}
	return strings.TrimSpace(rest), nil
}

// discardValues reads count values. Each has a header line that starts with prefix and ends with the value's length.
func (c *connection) discardValues(prefix string, count int) error {
	for range count {
		header, err := c.readLine(prefix)
		if err != nil {
			return err
		}
		length, err := strconv.ParseUint(header[strings.LastIndex(header, " ")+1:], 10, 31)
		if err != nil {
			return fmt.Errorf("value header %q has no length: %w", header, err)
		}
		if _, err := c.reader.Discard(int(length) + len("\r\n")); err != nil {
			return err
		}
	}
	return nil
}

func joinKeys(keys []int64, prefix, separator string) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = prefix + strconv.FormatInt(key, 10)
	}
	return strings.Join(names, separator)
}

// getRedisKeys reads the keys that DEBUG POPULATE creates.
func getRedisKeys(server *connection, keys []int64) error {
	if _, err := fmt.Fprintf(server, "MGET %s\r\n", joinKeys(keys, "key:", " ")); err != nil {
		return err
	}
	if _, err := server.readLine("*"); err != nil {
		return err
	}
	return server.discardValues("$", len(keys))
}

func getMemcachedKeys(server *connection, keys []int64) error {
	if _, err := fmt.Fprintf(server, "get %s\r\n", joinKeys(keys, "key:", " ")); err != nil {
		return err
	}
	if err := server.discardValues("VALUE", len(keys)); err != nil {
		return err
	}
	_, err := server.readLine("END")
	return err
}

// storeMemcachedKeys stores count keys from firstKey on, and waits until the server has processed them.
func storeMemcachedKeys(server *connection, firstKey, count int) error {
	value := strings.Repeat("x", memcachedValueBytes)
	writer := bufio.NewWriterSize(server, 64<<10)
	for key := firstKey; key < firstKey+count; key++ {
		fmt.Fprintf(writer, "set key:%d 0 0 %d noreply\r\n%s\r\n", key, len(value), value)
	}
	fmt.Fprint(writer, "version\r\n")
	if err := writer.Flush(); err != nil {
		return err
	}
	_, err := server.readLine("VERSION")
	return err
}

func getHTTPEntries(server *connection, keys []int64) error {
	if _, err := fmt.Fprintf(server, "GET /%s HTTP/1.1\r\nHost: localhost\r\n\r\n", joinKeys(keys, "", ",")); err != nil {
		return err
	}
	response, err := http.ReadResponse(server.reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("response status is %s, expected 200", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// startPostgresSession opens a session of protocol 3.0, with trust authentication.
func startPostgresSession(server *connection) error {
	return sendPostgresMessage(server, "", "\x00\x03\x00\x00user\x00postgres\x00\x00")
}

// getPostgresRows selects the rows whose id is in keys. If there are none, the query fails with a division by zero.
func getPostgresRows(server *connection, keys []int64) error {
	query := "SELECT sum(ascii(payload)), 1 / count(*) FROM items WHERE id = ANY('{" + joinKeys(keys, "", ",") + "}')"
	return sendPostgresMessage(server, "Q", query+"\x00")
}

// sendPostgresMessage sends one message, and reads the response up to ReadyForQuery.
func sendPostgresMessage(server *connection, messageType, body string) error {
	message := binary.BigEndian.AppendUint32([]byte(messageType), uint32(len(body)+4))
	if _, err := server.Write(append(message, body...)); err != nil {
		return err
	}
	header := make([]byte, 5)
	for header[0] != 'Z' {
		if _, err := io.ReadFull(server.reader, header); err != nil {
			return err
		}
		response := make([]byte, binary.BigEndian.Uint32(header[1:])-4)
		if _, err := io.ReadFull(server.reader, response); err != nil {
			return err
		}
		if header[0] == 'E' {
			return fmt.Errorf("PostgreSQL returned the error %q", response)
		}
	}
	return nil
}
