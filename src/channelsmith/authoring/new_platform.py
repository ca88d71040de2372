"""Adding a platform to channel.yaml."""

from channelsmith.conda.platforms import Platform, host_platform, platform_named
from channelsmith.plan.render import render_recipe
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.project.editing import Keys, replace_content, with_items
from channelsmith.util.errors import ChannelsmithError


def additions_for_stack(project: Project, platform: Platform, name: str) -> list[tuple[Keys, str]]:
    """Each list in a stack's settings that gains the platform, with the reason."""
    stack = project.config.stacks[name]
    if platform.subdir in stack.platforms:
        return []
    is_cross = platform != host_platform() and not stack.native
    verb = "has a toolchain that can cross-build" if is_cross else "is built on machines of this platform"
    return [
        ((name, "platforms"), f"{name} {verb}: {', '.join(stack.recipes)}".removesuffix(": ")),
        ((name, "default_for"), f"a plain build or run takes {name} for this platform"),
    ]


def _additions(project: Project, platform: Platform) -> list[tuple[Keys, str]]:
    additions: list[tuple[Keys, str]] = []
    for name, stack in project.config.stacks.items():
        if platform.subdir in stack.platforms:
            continue
        first = platform_named(stack.platforms[0])
        if project.stack(name, first).is_debian and platform != host_platform():
            additions += additions_for_stack(project, platform, name)
        elif stack.default:
            for recipe in stack.recipes:
                is_new = platform.subdir not in stack.also_for.get(recipe, ())
                if is_new and render_recipe(project, recipe, name, first).options.convertible:
                    additions.append(((name, "also_for", recipe), f"{name}: {recipe} can be converted"))
    return additions


def add_platform(project: Project, platform: Platform) -> list[str]:
    """Adds the platform to each stack that can have it, and returns the changes in words."""
    project.config.require_stacks()
    additions = [] if platform == host_platform() else _additions(project, platform)
    if additions:
        file = project.root / CONFIG_FILE
        changed = with_items(file, [(("stacks", *keys), platform.subdir) for keys, _ in additions])
        replace_content(file, changed)
    elif all(platform.subdir not in stack.platforms for stack in project.config.stacks.values()):
        raise ChannelsmithError(
            f"no stack can build for {platform.subdir}",
            "That takes a stack whose toolchain pin is debian. Name any other stack with --stack.",
        )
    return [reason for _, reason in additions]
