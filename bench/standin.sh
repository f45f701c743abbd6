#!/usr/bin/env bash
# The two ends of building the stand-in tarball; standin.go does the middle.
# Needs Debian 12's package lists, and Python with zlib-ng.
set -euo pipefail
mkdir -p "$2"
cd "$2"

case $1 in
unpack)
	rm -rf work
	mkdir -p work/tree
	cd work
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
		libamd-comgr2 libamdhip64-5 libamdhip64-dev libclang-15-dev libclang-cpp15 libhiprand1 libhsa-runtime-dev \
		libhsa-runtime64-1 libhsakmt1 libllvm15 librocprim-dev librocrand-dev librocrand1 librocsparse-dev \
		librocsparse0 llvm-15-dev rocm-device-libs rocminfo
	for package in *.deb; do dpkg-deb -x "$package" root; done
	mv root/usr/lib/x86_64-linux-gnu tree/lib
	mv root/usr/lib/llvm-15 tree/lib/llvm
	mv tree/lib/amdgcn tree/lib/llvm/
	mv root/usr/include root/usr/bin tree/
	mv tree/lib/librocsparse.so.0.1 fat.so
	find tree -xtype l -delete
	;;
pack)
	tar -C work/tree -cf work/tree.tar .
	python3 - <<-'PYTHON'
		from zlib_ng import gzip_ng_threaded
		with open("work/tree.tar", "rb") as tar, gzip_ng_threaded.open("zlib-ng.tar.gz", "wb", 6, threads=2) as out:
		    while piece := tar.read(1 << 20):
		        out.write(piece)
	PYTHON
	gzip <work/tree.tar >work/packed
	mv work/packed gnu-gzip.tar.gz
	rm -rf work
	;;
esac
