"""Gets environments onto sites without internet, as an installer or a mirror, with an SBOM and licences."""
