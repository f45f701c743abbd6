package tree

// HasOtherNames is false, since a listing on Windows does not tell. Each name of a
// file then counts as a file of its own.
func (n *Node) HasOtherNames() bool { return false }

// FileID is of no use without HasOtherNames.
func (n *Node) FileID() FileID { return FileID{} }
