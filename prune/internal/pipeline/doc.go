// Package pipeline copies the kept entries of an input into an output. It knows no install.
//
// Start with [NewJob], which checks what the user has asked for, and [Run], which does a job that ends in an
// archive. Run is made of two parts, which package update also uses to fill a directory: [Copy] reads an input
// once, and [TryEachWay] falls back to the next way to read it if a shortcut fails.
package pipeline
