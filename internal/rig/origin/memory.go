package origin

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
)

// StartInMemory is Start with pipes instead of sockets. Within testing/synctest, its
// delays and rates then take no real time, and do not depend on the machine's load.
// Only the client that it returns can reach the Server.
func StartInMemory(config Config) (*Server, *http.Client) {
	s := newServer(config)
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	s.Server = &httptest.Server{Listener: l, Config: &http.Server{Handler: http.HandlerFunc(s.serve)}}
	s.Start()
	return s, &http.Client{Transport: &http.Transport{DialContext: l.dial, MaxIdleConnsPerHost: 64}}
}

type pipeListener struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }
