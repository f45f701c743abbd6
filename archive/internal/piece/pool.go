package piece

import (
	"sync"
	"sync/atomic"
)

// A Pool recycles buffers of one size. Unlike sync.Pool, it hands out the
// buffer that was returned last, by any thread. That buffer is likely still in
// the CPU cache, and the pool never grows past the most that were in use at
// once.
type Pool struct {
	size int
	mu   sync.Mutex
	free []*Buffer
}

// NewPool returns a pool of buffers of size bytes.
func NewPool(size int) *Pool { return &Pool{size: size} }

// Get returns a buffer with one holder and undefined content.
func (p *Pool) Get() *Buffer {
	p.mu.Lock()
	var b *Buffer
	if n := len(p.free); n > 0 {
		b, p.free = p.free[n-1], p.free[:n-1]
	}
	p.mu.Unlock()
	if b == nil {
		b = &Buffer{Bytes: make([]byte, p.size), pool: p}
	}
	b.holders.Store(1)
	return b
}

// A Buffer returns to its pool when its last holder releases it.
type Buffer struct {
	Bytes   []byte
	pool    *Pool
	holders atomic.Int32
}

// Retain adds a holder.
func (b *Buffer) Retain() { b.holders.Add(1) }

// Release removes a holder.
func (b *Buffer) Release() {
	if b.holders.Add(-1) > 0 {
		return
	}
	b.pool.mu.Lock()
	b.pool.free = append(b.pool.free, b)
	b.pool.mu.Unlock()
}
