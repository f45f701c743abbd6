package install

// On Windows the usual obstacle is an open file, which only the attempt shows. The
// switch is then rolled back.

func checkWritable(_, _ string, _ bool) error { return nil }
func checkMovable(_, _ string) error          { return nil }

func mayWrite(string) bool { return true }
