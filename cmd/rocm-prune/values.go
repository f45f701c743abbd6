package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/rocm-prune/rocm-prune/internal/fault"
	"github.com/rocm-prune/rocm-prune/internal/fetch"
)

// A checkedValue makes an empty value count as not given, since that is how the
// unset inputs of a CI job arrive. It also refuses a URL where none belongs, before
// some message about a path can repeat its secrets.
type checkedValue struct {
	pflag.Value
	takesURL bool
	given    []string
}

func (v *checkedValue) Set(s string) error {
	if strings.TrimSpace(s) == "" {
		return nil
	}
	if fetch.IsURL(s) && !v.takesURL {
		return errors.New("it takes no URL; if the flag's value is an empty variable, put that variable in quotes")
	}
	v.given = append(v.given, s)
	return v.Value.Set(s)
}

// warnOfRepeats warns if a destination flag is given twice, since only the last
// value is used.
func warnOfRepeats(c *console, flags *pflag.FlagSet) {
	flags.Visit(func(f *pflag.Flag) {
		v, ok := f.Value.(*checkedValue)
		if !ok || !slices.Contains([]string{"output", "directory", "report"}, f.Name) {
			return
		}
		if given := slices.Compact(v.given); len(given) > 1 {
			c.warn(fmt.Sprintf("--%s is given more than once, and only the last counts: %s", f.Name, given[len(given)-1]))
		}
	})
}

// A parsed is a flag with a parser of its own.
type parsed struct {
	kind string
	set  func(string) error
}

func (p parsed) Type() string       { return p.kind }
func (p parsed) String() string     { return "" }
func (p parsed) Set(s string) error { return p.set(strings.TrimSpace(s)) }

// number returns a flag value that parses a decimal integer, which must not be
// below least.
func number(into *int, least int) pflag.Value {
	return parsed{"N", func(s string) (err error) {
		if *into, err = strconv.Atoi(s); err != nil || *into < least {
			return errors.New("it must be a whole number from " + strconv.Itoa(least) + " on")
		}
		return nil
	}}
}

// retries returns the value of --retries. It turns 0 into -1, because the
// library takes zero for the default.
func retries(into *int) pflag.Value {
	return parsed{"N", func(s string) error {
		err := number(into, 0).Set(s)
		if *into == 0 {
			*into = -1
		}
		return err
	}}
}

func byteSize(into *int64) pflag.Value {
	return parsed{"SIZE", func(s string) error {
		n, err := humanize.ParseBytes(s)
		if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(s, ",") { // 1,5 GB would be read as 15
			return errors.New("write a size as in 2GiB, 1.5GB or 500000")
		}
		*into = int64(n)
		return nil
	}}
}

// byteRate returns a flag value that parses bytes a second. As in curl, a bare
// K, M or G is a power of 1024.
func byteRate(into *int64) pflag.Value {
	return parsed{"SIZE", func(s string) error {
		s = strings.TrimSuffix(strings.ToLower(s), "/s")
		if strings.TrimRight(s, "kmg") != s {
			s += "i"
		}
		if s == "0" { // no limit, also as in curl
			*into = 0
			return nil
		}
		if byteSize(into).Set(s) != nil {
			return errors.New("write the bytes a second as in 500K, 5M or 12MB")
		}
		return nil
	}}
}

// duration returns a flag value that parses a Go duration, or days such as 7d.
func duration(into *time.Duration) pflag.Value {
	return parsed{"D", func(s string) (err error) {
		s, unit := strings.ToLower(strings.ReplaceAll(s, " ", "")), int64(1)
		if days, ok := strings.CutSuffix(s, "d"); ok {
			s, unit = days+"h", 24
		}
		if *into, err = time.ParseDuration(s); err != nil || *into <= 0 || int64(*into) > math.MaxInt64/unit {
			return errors.New("write a duration as in 30s, 36h or 7d")
		}
		*into = time.Duration(int64(*into) * unit)
		return nil
	}}
}

// parseHeaders parses the values of --header. It runs after flag parsing, since
// pflag would print a secret value in its error.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, fault.Usage("a value of --header has no colon").WithHint("write it as in -H 'Name: value'")
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header, nil
}
