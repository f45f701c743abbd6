// Package update brings a directory to the tree that the user asks for: a first install, a change, a repair, a
// resume or an upgrade. These differ only in what is on disk already.
//
// There are three steps. [Resolve] completes the user's options from the directory's receipt. [Decide] finds out
// what has to be done, and changes nothing. [Apply] does it, by running the pipeline into a stage.
package update
