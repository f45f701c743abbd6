package stage

// Hooks lets a test reach into a run. The zero Hooks changes nothing.
type Hooks struct {
	BeforeChange func() error // is called before each step of a commit, and can fail that step
	SkipsFlush   bool         // a flush takes long, and no test cuts the power
	KeepsAnySize bool         // a stopped download is kept however small it is
}
