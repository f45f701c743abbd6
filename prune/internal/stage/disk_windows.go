package stage

// On Windows these checks predict nothing. The usual obstacle there is an open
// file, which shows only when the rename fails. The switch is then rolled back.

func checkWritable(_, _ string, _ bool) error { return nil }
func checkMovable(_, _ string) error          { return nil }
