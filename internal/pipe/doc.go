// Package pipe does what os.File cannot for the pipes that a shell hands over:
// it makes them larger, and interrupts a read.
package pipe
