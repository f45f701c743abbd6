//go:build unix

package gpu

import (
	"strings"
	"testing"
)

func TestTheRemedyForADeviceFile(t *testing.T) {
	for want, o := range map[string]owner{
		"sudo usermod -aG video":   {id: "44", name: "video", mayOpen: true},
		"since you logged in":      {id: "44", name: "video", mayOpen: true, hasUser: true},
		"security policy":          {id: "44", name: "video", mayOpen: true, hasUser: true, inProcess: true},
		"with: --group-add 993":    {id: "993", mayOpen: true},
		"chgrp render /dev/kfd":    {id: "0", name: "root", mayOpen: true},
		"sudo chmod g+rw /dev/kfd": {id: "44", name: "video"},
	} {
		got := o.remedy("/dev/kfd")
		if !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", o, got, want)
		}
	}
}
