package prune

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rocm-prune/rocm-prune/prune/internal/receipt"
)

const openMPLibrary = "libomp.so"

// openMPDir returns a directory that holds only a link to ROCm's libomp.so, or nothing if ROCm has no
// such library. The library's own directory cannot go onto LD_LIBRARY_PATH: it also has libgomp.so.1 and
// libLLVM.so, which would replace the system's for every program.
//
// An install keeps the directory beside its receipt, where it serves all users and moves with the
// install. Any other tree is not ours to change, so its link goes into the user's cache.
func (r rocmDirs) openMPDir() ([]string, error) {
	llvm := path.Join(r.lib, "llvm/lib")
	found := slices.Concat(r.matching(llvm+"/"+openMPLibrary), r.matching(llvm+"/*-linux-gnu/"+openMPLibrary))
	if len(found) == 0 {
		return nil, nil
	}
	_, noReceipt := os.Stat(filepath.Join(r.root, receipt.Path))
	own := filepath.Join(r.root, receipt.OpenMPPath)
	if noReceipt == nil && linkOpenMP(own, path.Join("../..", found[0])) == nil {
		return []string{own}, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(r.root))
	cached := filepath.Join(cache, "rocm-prune", fmt.Sprintf("openmp-%x", digest[:8]))
	if part := unsearchablePart(cached); part != "" {
		return nil, fmt.Errorf("%s has %s in it", cache, part)
	}
	if err := linkOpenMP(cached, filepath.Join(r.root, found[0])); err != nil {
		return nil, err
	}
	return []string{cached}, nil
}

// linkOpenMP makes sure that dir has the link. Several shells may do so at once.
func linkOpenMP(dir, target string) error {
	link := filepath.Join(dir, openMPLibrary)
	isRight := func() bool {
		present, _ := os.Readlink(link) // "" if there is no link
		return present == target
	}
	if isRight() {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	_ = os.Remove(link) // an upgrade has moved the library; if this fails, so does the next step
	if err := os.Symlink(target, link); err != nil && !isRight() {
		return err
	}
	return nil
}
