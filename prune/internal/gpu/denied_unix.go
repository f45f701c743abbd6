//go:build unix

package gpu

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"syscall"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/text"
)

// denied returns the error, with a remedy, for a device file whose mode denies this user access.
func denied(file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return fault.New(fs.ErrPermission, "you may not open %s", file).WithHint("check the permissions of its directory")
	}
	gid := int(info.Sys().(*syscall.Stat_t).Gid)
	groups, _ := os.Getgroups() // without the groups, the remedy is only less precise
	o := owner{id: fmt.Sprint(gid), mayOpen: info.Mode()&0o060 == 0o060, inProcess: gid == os.Getegid() || slices.Contains(groups, gid)}
	if group, err := user.LookupGroupId(o.id); err == nil {
		o.name = group.Name
	}
	if me, err := user.LookupId(fmt.Sprint(os.Getuid())); err == nil {
		joined, _ := me.GroupIds()
		o.hasUser = slices.Contains(joined, o.id)
	}
	group := o.name
	if group == "" {
		group = o.id
	}
	return fault.New(fs.ErrPermission, "you may not open %s, which belongs to the group %s", file, group).WithHint("%s", o.remedy(file))
}

// An owner is the group of a device file.
type owner struct {
	id        string
	name      string // empty for a number that this system does not know
	mayOpen   bool
	hasUser   bool // the group database lists the user, which takes effect at the next login
	inProcess bool
}

func (o owner) remedy(file string) string {
	switch {
	case o.id == "0", !o.mayOpen: // nobody should join root for a GPU
		return fmt.Sprintf(`give it to the group render, join that, and log in again: sudo chgrp render %s && sudo chmod g+rw %[1]s && sudo usermod -aG render "$USER"`, file)
	case o.inProcess:
		return "you are in that group, so a security policy such as SELinux or AppArmor refuses it; see its log"
	case o.hasUser:
		return "you have joined that group since you logged in; log out and in again"
	case o.name == "": // a group of the host, seen from inside a container
		return "start the container with: --group-add " + o.id
	}
	return fmt.Sprintf(`join it, and then log out and in again: sudo usermod -aG %s "$USER" (for a container: --group-add %s)`, text.ShellWord(o.name), o.id)
}
