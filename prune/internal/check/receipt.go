package check

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/rocm-prune/rocm-prune/prune/internal/loader"
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/tree"
)

// checkReceipt compares the tree's files with the install's receipt or the bundle's list.
func (c *checker) checkReceipt(ctx context.Context) error {
	if c.Receipt == nil {
		return nil
	}
	c.result.ReceiptFiles = len(c.Receipt.Files)
	differences, err := receipt.CompareAll(ctx, c.Receipt.Files, c.Depth, c.Tree.At)
	for i, difference := range differences {
		name := string(c.Receipt.Files[i].Path)
		switch {
		case errors.Is(difference, receipt.ErrMode):
			c.reportLostXBit(name)
		case difference != nil:
			c.explained[name], c.explained[path.Base(name)] = true, true
			f := Finding{name, difference.Error(), c.repairOf(name, difference)}
			c.about(c.gpusOfPath(name), func() { c.fault(f) })
		}
	}
	return err
}

func (c *checker) repairOf(name string, difference error) string {
	switch {
	case !c.IsBundle || c.Install != "":
		return "to repair it: " + c.Change()
	case !errors.Is(difference, receipt.ErrMissing):
		return `if it was signed or changed on purpose, "rocm-prune rebundle" lists it anew; otherwise bundle it again`
	case strings.Contains("/"+name, "/."):
		return "copy the bundle with its hidden files: a * in the shell skips them, " +
			"and actions/upload-artifact needs include-hidden-files: true"
	}
	return "unpack the bundle again, or make it anew"
}

// reportLostXBit reports a file that was executable. Only a program or a script for Linux needs to be.
func (c *checker) reportLostXBit(name string) {
	if c.NewBundle != nil || c.SkipsLoading { // a new bundle's programs get the bit as they are written
		return
	}
	const remedy = `give it the bit with chmod +x; in a bundle, "rocm-prune rebundle" restores all modes`
	f := Finding{name, receipt.ErrMode.Error(), remedy}
	o := c.loader.Behind(name)
	switch {
	case o != nil && (o.Windows || !o.IsProgram || loader.IsLibraryFile(name)):
	case o != nil, isLauncher(name, c.Tree.At(name)):
		c.fault(f)
	default:
		c.warn(f)
	}
}

// isLauncher reports whether a file is a script that is started by its own name. One with an extension
// such as .py may as well be a module, or be given to its interpreter.
func isLauncher(name string, node *tree.Node) bool {
	if extension := path.Ext(name); extension != "" && extension != ".sh" {
		return false
	}
	f, err := os.Open(node.Disk)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 2)) // the comparison has reported an unreadable file
	return string(start) == "#!"
}
