// Package install has the names under which bundle and check know receipts.
//
//nolint:revive // each name is documented where it is defined
package install

import (
	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
	"github.com/rocm-prune/rocm-prune/prune/internal/stage"
)

// See package receipt.
type (
	Bundle     = receipt.Bundle
	Choices    = receipt.Choices
	Depth      = receipt.Depth
	File       = receipt.File
	Name       = receipt.Name
	Receipt    = receipt.Receipt
	Recipe     = receipt.Recipe
	Provenance = receipt.Provenance
	LeftOut    = receipt.LeftOut
)

// See package receipt.
const (
	BundlePath, BundleSource, JournalPath = receipt.BundlePath, receipt.BundleSource, receipt.JournalPath
	OwnDir, ReceiptPath, OpenMPPath       = receipt.OwnDir, receipt.Path, receipt.OpenMPPath
	Regular, Directory, Symlink           = receipt.Regular, receipt.Directory, receipt.Symlink
	Content, SizeOnly                     = receipt.Content, receipt.SizeOnly
)

// See packages receipt and stage.
var (
	ErrMissing, ErrMode, ErrChanged     = receipt.ErrMissing, receipt.ErrMode, receipt.ErrChanged
	CompareAll, LoadReceipt, Unfinished = receipt.CompareAll, receipt.Load, stage.Unfinished
)
