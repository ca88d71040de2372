usage() {
    cat <<USAGE
usage: sh $(basename -- "$0") [-b] [-p PREFIX]

Installs the environment $name $version for Linux $architecture. It needs $needed_mib MiB, and no conda, root or network.

  -b                  batch mode: ask nothing, and accept the packages' licences
  -p PREFIX           a new or empty folder to install into; the default is $default_prefix
  --check             run the checks, and install nothing
  --for-other-nodes   leave out the checks of this machine's architecture, glibc and driver
  --licences          print the licence report
  --sbom              print the CycloneDX bill of materials
  -h, --help          print this
USAGE
}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit "${2:-1}"
}

payload() {
    tail -c "$payload_bytes" "$self"
}

site_files() {
    tail -c "$((site_bytes + 1 + payload_bytes))" "$self" | head -c "$site_bytes"
}

print_report() {
    site_files | tar -xzOf - "share/channelsmith/$1"
}

unpack() {
    tar -xzf - -C "$prefix" --no-same-owner --no-same-permissions || fail "could not unpack into $prefix"
}

replace_placeholder() {
    LC_ALL=C sed -i "s|$placeholder|$prefix|g" "$@"
}

# Runs a command without the user's conda settings and home, or a temporary folder that may be noexec.
isolated() {
    env -i PATH="$PATH" HOME="$work" TMPDIR="$work" LANG=C.UTF-8 \
        ${CONDA_OVERRIDE_GLIBC:+"CONDA_OVERRIDE_GLIBC=$CONDA_OVERRIDE_GLIBC"} "$@"
}

read_options() {
    while [ $# -gt 0 ]; do
        case $1 in
        -b) batch=yes ;;
        -p | -bp)
            [ -n "${2:-}" ] || fail "-p needs a folder" 2
            [ "$1" = -p ] || batch=yes
            prefix=$2
            shift
            ;;
        -p*) prefix=${1#-p} ;;
        --check) only_check=yes ;;
        --for-other-nodes) other_nodes=yes ;;
        --licences | --licenses) print_report licences.txt; exit ;;
        --sbom) print_report sbom.cdx.json; exit ;;
        -h | --help) usage; exit ;;
        *) fail "unknown option '$1'; -h lists them" 2 ;;
        esac
        shift
    done
}

ask() {
    printf '%s ' "$1"
    read -r answer || fail "no answer was given; pass -b to install without questions" 2
}

ask_questions() {
    print_report licences.txt | sed '/^== All /,$d'
    ask "Do you accept the packages' licences? [yes/no]"
    case $answer in
    [Yy] | [Yy][Ee][Ss]) ;;
    *) fail "the licences were not accepted, so nothing was installed" ;;
    esac
    if [ -z "$prefix" ]; then
        ask "Install into [$default_prefix]:"
        prefix=$answer
    fi
}

# Sets `existing` to the nearest part of the prefix that is there already.
resolve_prefix() {
    prefix=${prefix:-$default_prefix}
    case $prefix in \~/*) prefix=${HOME:-}/${prefix#??} ;; esac
    prefix=$(realpath -m -s -- "$prefix")
    work=$prefix/$work_folder
    existing=$prefix
    while [ ! -e "$existing" ] && [ ! -L "$existing" ]; do
        existing=$(dirname -- "$existing")
    done
}

# The prefix was new or empty, so all that is in it is ours.
undo() {
    trap '' HUP INT TERM PIPE
    set +e
    chmod -R u+rwX "$prefix/." 2>/dev/null
    find "$prefix/" -mindepth 1 -delete
    remove_new_folders
    echo "The install did not finish. What it wrote has been removed." >&2
}

remove_new_folders() {
    folder=$prefix
    while [ "$folder" != "$existing" ]; do
        rmdir "$folder" 2>/dev/null || :
        folder=$(dirname -- "$folder")
    done
}

# Making the work folder succeeds for only one of two installers that were given the same prefix.
claim_prefix() {
    if ! mkdir -p "$prefix" || ! mkdir "$work"; then
        remove_new_folders
        fail "cannot write to $prefix"
    fi
    if [ "$(ls -A "$prefix")" != "$work_folder" ]; then
        rmdir "$work"
        fail "something else has written to $prefix in the meantime"
    fi
    trap undo EXIT
    trap 'exit 130' HUP INT TERM PIPE
}

main() {
    batch='' only_check='' other_nodes='' prefix=''
    default_prefix=${HOME:-/opt}/$name
    check_programs
    self=$(realpath -- "$0")
    read_options "$@"
    [ -n "$batch$only_check" ] || ask_questions
    resolve_prefix
    check_everything
    if [ -n "$only_check" ]; then
        echo "$name $version can be installed into $prefix."
        return
    fi

    echo "Installing $name $version into $prefix ..."
    claim_prefix
    install_packages
    site_files | unpack
    for file in $files_with_prefix; do
        replace_placeholder "$prefix/$file"
    done
    rm -rf "$work"
    trap - EXIT
    cat <<DONE
Installed.
  Use it:     module use $prefix/modulefiles && module load $name
  or:         . $prefix/activate.sh
  Test it:    $prefix/bin/self-test   (on a compute node)
DONE
}

# Before set -e, and without exit, so that a shell that sources this file is not closed.
if [ ! -f "$0" ] || [ "$(head -n 2 -- "$0" | tail -n 1 | tr -d '\0')" != "$title" ]; then
    echo "error: the installer reads its own file, so run it as 'sh FILE', not through a pipe or 'source'" >&2
    # shellcheck disable=SC2317
    return 2 2>/dev/null || exit 2
fi
set -eu
main "$@"
exit 0
