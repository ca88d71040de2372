# The payload is a linked environment, with lists of the places that hold its placeholder prefix.

relocate_text_files() {
    while IFS= read -r file; do
        replace_placeholder "$prefix/$file"
        # Older kernels read only so much of a #! line.
        if [ "$(head -n 1 "$prefix/$file" | wc -c)" -gt 127 ]; then
            LC_ALL=C sed -i "1s|^#! *$prefix/[^ ]*/\([^ /]*\).*|#!/usr/bin/env \1|" "$prefix/$file"
        fi
    done <"$work/text-files"
}

# Each string is written over the old one and padded with zeros, so that nothing in the file moves.
relocate_binaries() {
    while read -r offset length room file; do
        dd if="$prefix/$file" of="$work/string" bs=1 skip="$offset" count="$length" status=none
        replace_placeholder "$work/string"
        head -c "$room" /dev/zero >>"$work/string"
        dd if="$work/string" of="$prefix/$file" bs=1 seek="$offset" count="$room" conv=notrunc status=none
    done <"$work/binary-strings"
}

run_post_link_scripts() {
    while read -r package package_version number; do
        isolated env PREFIX="$prefix" CONDA_PREFIX="$prefix" PATH="$prefix/bin:$PATH" \
            PKG_NAME="$package" PKG_VERSION="$package_version" PKG_BUILDNUM="$number" \
            bash "$prefix/bin/.$package-post-link.sh" </dev/null ||
            fail "the post-link script of $package failed"
    done <"$work/post-link"
    [ ! -f "$prefix/.messages.txt" ] || cat "$prefix/.messages.txt"
    rm -f "$prefix/.messages.txt"
}

install_packages() {
    payload | unpack
    relocate_text_files
    relocate_binaries
    run_post_link_scripts
}
