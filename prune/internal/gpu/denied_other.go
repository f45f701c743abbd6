//go:build !unix

package gpu

import (
	"io/fs"

	"github.com/rocm-prune/rocm-prune/internal/fault"
)

func denied(file string) error { return fault.New(fs.ErrPermission, "you may not open %s", file) }
