local prefix = "/channelsmith-prefix"

whatis("Name: {name}")
whatis("Version: {version}")
whatis("Description: conda environment on the stack {stack}")
help("Puts the environment {name} first on the PATH. Run self-test on a compute node to check it.")

-- Two environments at once would mix their Pythons.
family("channelsmith")

setenv("CONDA_PREFIX", prefix)
-- What pip once put under ~/.local would hide the tested packages.
setenv("PYTHONNOUSERSITE", "1")
prepend_path("PATH", pathJoin(prefix, "bin"))

local has_activation_scripts = {hooks}
if has_activation_scripts then
    local hooks = pathJoin(prefix, "share/channelsmith/hooks.sh")
    if source_sh then
        source_sh("bash", hooks)
    elseif mode() == "load" then
        LmodMessage("This Lmod cannot run the packages' activation scripts. In bash, also run: . " .. hooks)
    end
end
