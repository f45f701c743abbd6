#!/usr/bin/env bash
# The two ends of building the stand-in tarball; standin.go does the middle.
# Needs Debian 12's package lists, and Python with zlib-ng.
set -euo pipefail

# Compresses stdin as TheRock does: threaded zlib-ng at level 9.
zlib_ng() {
	python3 -c '
import shutil, sys
from zlib_ng import gzip_ng_threaded
with gzip_ng_threaded.open(sys.stdout.buffer, "wb", 9, threads=2) as out:
    shutil.copyfileobj(sys.stdin.buffer, out, 1 << 20)'
}

mkdir -p "${2:-.}"
cd "${2:-.}"

case $1 in
zlib-ng)
	zlib_ng
	;;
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
	zlib_ng <work/tree.tar >zlib-ng-9.tar.gz
	gzip <work/tree.tar >work/packed
	mv work/packed gnu-gzip.tar.gz
	rm -rf work
	;;
esac
