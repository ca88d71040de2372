# The findings of `lint`. catalogue.py describes the fields.
lint-unused-recipe:
  severity: warning
  what: No stack builds a recipe
  why: The recipe is never built, tested or published.
  cause: "{recipe}: no stack builds it"
  fix: List it under a stack in channel.yaml.
lint-no-stack:
  what: An extension does not depend on its stack
  why: A solver may install it with another PyTorch than the one that it was built against.
  cause: "{recipe}: nothing ties it to its stack, so a solver may pair it with another PyTorch"
  fix: Add '{channel}-devel * {{{{ stack }}}}_*' to its host requirements.
lint-no-smoke:
  severity: warning
  what: An extension has no smoke.py
  why: A package is promoted only with evidence from its smoke test.
  cause: "{recipe}: it has no smoke.py, so it cannot get the test evidence that promotion needs"
  fix: Write one that compares its ops with references.
lint-moving-source:
  what: git_rev names a branch
  why: When the branch moves, nothing is rebuilt, so the package no longer matches its recipe's source.
  cause: "{recipe}: git_rev '{revision}' is a branch, and nothing is rebuilt when it moves"
  fix: Pin a tag or a commit.
lint-overrides-builtin:
  severity: warning
  what: A file or recipe of the project replaces a built-in one
  why: Fixes in new releases of channelsmith do not reach the project's copy.
  cause: "{path} replaces channelsmith's built-in one, so fixes in new releases do not reach it"
  fix: Delete it if the change is no longer needed, or run `channelsmith upgrade` to remove unedited copies.
lint-smithy:
  what: conda-smithy reports a problem
  why: The recipe breaks one of conda-forge's rules. A recipe with no source need not name a home page or a licence,
    and if it installs no files either, it needs no test.
  cause: &from_smithy "{recipe}: {message}"
  fix: &edit_it Edit recipes/{recipe}/{file}.
  source: conda-smithy recipe-lint
lint-smithy-hint:
  severity: warning
  what: conda-smithy suggests a change
  why: The recipe departs from conda-forge's advice.
  cause: *from_smithy
  fix: *edit_it
  source: conda-smithy recipe-lint
lint-smithy-unreadable:
  what: conda-smithy cannot render a recipe
  why: None of its rules can be checked.
  cause: "{recipe}: conda-smithy cannot read it: {reason}"
  fix: "It renders without pins: use table.get(stack, default), not table[stack]."
  source: conda-smithy recipe-lint
