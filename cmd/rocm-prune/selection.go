package main

import (
	"os"

	"github.com/rocm-prune/rocm-prune/internal/text"
)

// targetLists returns the targets that a user gave, and where.
func targetLists(flag []string) (lists []string, origin string) {
	if len(text.SplitList(flag)) > 0 {
		return flag, "--targets"
	}
	for _, name := range []string{"ROCM_PRUNE_TARGETS", "GPU_TARGETS", "AMDGPU_TARGETS"} {
		lists = []string{os.Getenv(name)}
		if len(text.SplitList(lists)) > 0 {
			return lists, name
		}
	}
	return nil, ""
}
