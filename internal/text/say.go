package text

// OrSilence returns say, or a function that does nothing if say is nil.
func OrSilence(say func(string)) func(string) {
	if say == nil {
		return func(string) {}
	}
	return say
}
