package rules_test

import (
	"fmt"
	"log"

	"github.com/rocm-prune/rocm-prune/rules"
)

// See which paths a Strix Halo needs.
func Example() {
	rs, err := rules.Parse(nil)
	if err != nil {
		log.Fatal(err)
	}
	selection, err := rs.Select([]string{"gfx1151"}, rules.SelectOptions{})
	if err != nil {
		log.Fatal(err)
	}
	filter, err := rs.NewFilter(rules.Policy{Selection: selection, Kpack: rules.KpackBLAS})
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range []string{".kpack/blas_lib_gfx1151.kpack", "lib/rocblas/library/gfx942/Kernels.hsaco", "include/ck/gfx942.hpp"} {
		verdict := filter.Judge(path)
		fmt.Println(path, verdict.Keep, verdict.Reason == rules.ReasonTarget)
	}
	// Output:
	// .kpack/blas_lib_gfx1151.kpack true false
	// lib/rocblas/library/gfx942/Kernels.hsaco false true
	// include/ck/gfx942.hpp true false
}
