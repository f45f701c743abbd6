package pipeline

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestThePipelineKnowsNoInstall(t *testing.T) {
	t.Parallel()
	const internal = "github.com/rocm-prune/rocm-prune/prune/internal/"
	for name, mayKnow := range map[string]bool{"pipeline": false, "source": false, "update": true} {
		listed, err := exec.Command("go", "list", "-deps", internal+name).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, ofInstalls := range []string{"receipt", "stage", "update"} {
			if knows := slices.Contains(strings.Fields(string(listed)), internal+ofInstalls); knows != mayKnow {
				t.Errorf("%s depends on %s: %v", name, ofInstalls, knows)
			}
		}
	}
}
