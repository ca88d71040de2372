# The payload is an installer that constructor made.

runs_target_programs=yes

install_packages() {
    payload | head -c "$constructor_script_bytes" >"$work/constructor"
    # Its script looks for its packages in the file that $0 names, after a marked line. So a link to this
    # file will do, and avoids a copy.
    ln -s "$self" "$work/payload.sh"
    # After a signal conda keeps writing for a moment. The log's reader ends only once conda has.
    # shellcheck disable=SC2016
    {
        isolated sh -c '. "$HOME/constructor"' "$work/payload.sh" -b -f -p "$prefix" && : >"$work/installed"
    } 2>&1 | (
        trap '' HUP INT TERM
        cat >"$work/log"
    )
    if [ ! -e "$work/installed" ]; then
        tail -n 40 "$work/log" >&2
        fail "conda could not install the packages"
    fi
    rm -rf "$prefix/_conda" "$prefix/micromamba" "$prefix/_internal"
}
