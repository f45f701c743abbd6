// Package rules knows ROCm's GPU targets and where their files lie: a path goes in,
// and a verdict comes out. It reads no network, and no file but a user's rules.
//
// The knowledge is data, which [Builtin] returns as text. Start with [Load], choose
// targets with [Rules.Select], and judge paths with a [Filter]. A path is dropped
// only where a rule says so; whatever no rule knows stays.
//
// Rules, selections and filters do not change once they are made, and so are safe
// for concurrent use. Errors have a method Hint() string where a remedy is known.
package rules
