package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocm-prune/rocm-prune/rules"
)

// addCompletions teaches the shell a command's values.
func addCompletions(command *cobra.Command) {
	words := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	directories := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	for flag, complete := range map[string]cobra.CompletionFunc{
		"targets": completeTargets, "add-target": completeTargets, "only": completeComponents, "directory": directories, "rocm": directories,
		"kpack": words("drop", "blas", "keep"), "profile": words("sdk", "runtime"), "platform": words("linux", "windows"),
		"format": words("tar", "gz", "zst", "xz", "zip"), "progress": words("auto", "bar", "plain", "json", "none"),
		"layout": words("bin", "flat"), "shell": words(envFormNames()...),
	} {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // fails for a flag that this command lacks
	}
	switch command.Name() {
	case "rocm-prune", "releases":
		command.ValidArgsFunction = completeChannels
	case "env", "check", "status", "install", "upgrade", "remove":
		command.ValidArgsFunction = directories
	}
}

func completeChannels(_ *cobra.Command, args []string, typed string) (found []string, _ cobra.ShellCompDirective) {
	for _, channel := range channels() {
		if len(args) == 0 && strings.HasPrefix(channel, typed) {
			found = append(found, channel)
		}
	}
	return found, cobra.ShellCompDirectiveDefault
}

func completeTargets(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	rs, err := rules.Parse(nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	names := []string{"all", "none", "native"}
	for _, target := range rs.TargetNames() {
		names = append(names, target+"\t"+strings.Join(rs.Targets[target].Products, ", "))
		if family, _, ok := strings.Cut(rs.Targets[target].Tarball, "X-"); ok && !strings.Contains(strings.Join(names, " "), family+"X") {
			names = append(names, family+"X")
		}
	}
	return completeList(names, typed)
}

func completeComponents(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	rs, err := rules.Parse(nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(rs.Components)) {
		names = append(names, name+"\t"+rs.Components[name].About)
	}
	return completeList(names, typed)
}

// completeList completes the last item of a list.
func completeList(names []string, typed string) (lists []string, _ cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndexAny(typed, ",;")+1]
	for _, name := range names {
		if strings.HasPrefix(earlier+name, typed) {
			lists = append(lists, earlier+name)
		}
	}
	return lists, cobra.ShellCompDirectiveNoFileComp
}
