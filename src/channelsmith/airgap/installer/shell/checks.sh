# Checks that run before anything is written. All of them run, so that every problem is reported at once.

problems=0

problem() {
    printf 'error: %s\n  %s\n' "$1" "$2" >&2
    problems=$((problems + 1))
}

is_older() {
    awk -v found="$1" -v needed="$2" 'BEGIN {
        split(found, f, "."); split(needed, n, ".")
        for (i = 1; i <= 4; i++) if (f[i] + 0 != n[i] + 0) exit f[i] + 0 > n[i] + 0
        exit 1
    }'
}

is_noexec() {
    mount_point=$(stat -c %m -- "$1/." 2>/dev/null) || return 1
    # Of several mounts on one folder, the last is the one in use.
    mount_point=$mount_point awk '
        { gsub(/\\040/, " ", $2) }
        $2 == ENVIRON["mount_point"] { options = "," $4 "," }
        END { exit options !~ /,noexec,/ }' /proc/self/mounts 2>/dev/null
}

check_programs() {
    for program in awk bash dd df find grep gzip head realpath sed sha256sum stat tail tar uname; do
        command -v "$program" >/dev/null || fail "the installer needs the program $program, which is not on the PATH"
    done
}

check_machine() {
    found="$(uname -s) $(uname -m)"
    if [ -n "$other_nodes" ]; then
        if [ "$found" != "Linux $architecture" ] && [ -n "$runs_target_programs" ]; then
            problem "this installer runs $architecture programs as it installs, but this machine is $found" \
                "Run it on one of the nodes that it is for."
        fi
    elif [ "$found" != "Linux $architecture" ]; then
        advice="Run it on one of the nodes that it is for."
        [ -n "$runs_target_programs" ] || advice="To install from here for such nodes, pass --for-other-nodes."
        problem "wrong architecture: this installer is for Linux $architecture, but this machine is $found" "$advice"
    else
        check_glibc
        check_driver
    fi
}

check_glibc() {
    [ -n "$min_glibc" ] || return 0
    found=${CONDA_OVERRIDE_GLIBC:-$(getconf GNU_LIBC_VERSION 2>/dev/null | sed 's/.* //')}
    if is_older "${found:-0}" "$min_glibc"; then
        problem "the packages need glibc $min_glibc or later, but this machine has ${found:-none}" \
            "If the compute nodes have a newer one, set CONDA_OVERRIDE_GLIBC to its version."
    fi
}

check_driver() {
    [ -n "$min_cuda" ] || return 0
    found=${CONDA_OVERRIDE_CUDA:-$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA[A-Z ]* Version *: *\([0-9.]*\).*/\1/p')}
    advice="Set CONDA_OVERRIDE_CUDA to the compute nodes' version, to check that one instead."
    if [ -z "$found" ]; then
        printf 'note: %s\n  %s\n' \
            "the packages need a driver with __cuda >=$min_cuda. This machine has none, as is usual on a login node." \
            "$advice" >&2
    elif is_older "$found" "$min_cuda"; then
        problem "the packages need a driver with __cuda >=$min_cuda, but this one has CUDA $found" "$advice"
    fi
}

check_prefix_name() {
    # These go into scripts, #! lines and the PATH unquoted.
    if [ "$(printf %s "$prefix" | LC_ALL=C tr -d 'A-Za-z0-9/._+@=\200-\377-' | wc -c)" -ne 0 ]; then
        problem "the prefix '$prefix' holds a space or another character that packages cannot have in their path" \
            "Use letters, digits and / . _ + @ = -"
    fi
    length=$(printf %s "$prefix" | wc -c)
    if [ -n "$longest_prefix" ] && [ "$length" -gt "$longest_prefix" ]; then
        problem "the prefix is too long: it has $length bytes, and the limit is $longest_prefix" \
            "The binaries of $prefix_limited_by have no room for more. Choose a shorter path with -p."
    fi
}

check_folder() {
    if [ -e "$work" ]; then
        problem "$prefix holds an install that was killed, or is still running" \
            "Once it has ended, remove the folder and run this again."
    elif [ "$existing" = "$prefix" ] && { [ ! -d "$prefix" ] || [ -n "$(ls -A "$prefix" 2>&1)" ]; }; then
        problem "$prefix exists, and is not an empty folder" "Choose a new folder with -p."
    elif [ ! -d "$existing" ] || [ ! -w "$existing" ]; then
        problem "cannot make $prefix: $existing is not a folder that you may write to" "Choose another with -p."
    else
        check_file_system
    fi
}

check_file_system() {
    free_mib=$(($(stat -f -c '%a * %S' -- "$existing/.") / 1048576))
    if [ "$free_mib" -lt "$needed_mib" ]; then
        problem "not enough free space: the install needs $needed_mib MiB, but $existing has $free_mib MiB" \
            "Free some, or choose another file system with -p."
    fi
    if is_noexec "$existing"; then
        problem "$existing is on a file system that is mounted noexec, so no program can run from it" \
            "Choose another with -p."
    elif is_noexec "${TMPDIR:-/tmp}"; then
        printf 'note: %s\n  %s\n' \
            "the temporary folder ${TMPDIR:-/tmp} is mounted noexec. The installer does not use it." \
            "Jobs that compile at run time will need TMPDIR set to another folder." >&2
    fi
}

check_own_file() {
    advice="Copy it again, in binary mode."
    size=$(wc -c <"$self")
    if [ "$size" -ne "$file_bytes" ]; then
        problem "$self is damaged: it has $size bytes, and should have $((file_bytes))" "$advice"
    elif [ "$(tail -n +"$first_checked_line" "$self" | sha256sum)" != "$checksum  -" ]; then
        problem "$self is damaged: its checksum is wrong" "$advice"
    fi
}

check_everything() {
    check_machine
    check_prefix_name
    check_folder
    # Last, since it reads the whole file.
    [ "$problems" -gt 0 ] || check_own_file
    if [ "$problems" -gt 0 ]; then
        echo "Nothing was written." >&2
        exit 1
    fi
}
