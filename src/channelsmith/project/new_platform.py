"""Adding a platform to channel.yaml, keeping the file's comments and layout."""

from typing import Any

import yaml

from channelsmith.errors import ChannelsmithError
from channelsmith.files import read_text, write_text
from channelsmith.plan.render import render_recipe
from channelsmith.platforms import Platform, host_platform, platform_named
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.project.config import ChannelConfig
from channelsmith.yamlio import Document


def _with_item(text: str, path: tuple[str, ...], item: str) -> str:
    """`text` with `item` added to the list at `path`, which is made if it is missing."""
    node: Any = yaml.compose(text, Loader=yaml.BaseLoader)
    for depth, key in enumerate(path):
        found = next((value for name, value in node.value if name.value == key), None)
        if found is None or found.value in ("", []):
            rest = path[depth + (found is not None) :]
            value = "".join(f"{name}: {{" for name in rest[:-1]) + "".join(f"{name}: " for name in rest[-1:])
            value += f"[{item}]" + "}" * len(rest[:-1])
            if found is not None:
                value = f"{{{value}}}" if rest else value
                return f"{text[: found.start_mark.index].rstrip(' ')} {value}{text[found.end_mark.index :]}"
            first = node.value[0][0].start_mark
            gap = ", " if node.flow_style else "\n" + " " * first.column
            return text[: first.index] + value + gap + text[first.index :]
        node = found
    if isinstance(node, yaml.ScalarNode):
        return f"{text[: node.start_mark.index]}[{node.value}, {item}]{text[node.end_mark.index :]}"
    last = node.value[-1]
    if node.flow_style:
        return f"{text[: last.end_mark.index]}, {item}{text[last.end_mark.index :]}"
    end = text.index("\n", last.end_mark.index)
    return f"{text[:end]}\n{' ' * node.start_mark.column}- {item}{text[end:]}"


def _additions(project: Project, platform: Platform) -> list[tuple[tuple[str, ...], str]]:
    """Each list of channel.yaml that gains the platform, with the reason."""
    additions: list[tuple[tuple[str, ...], str]] = []
    for name, stack in project.config.stacks.items():
        if platform.subdir in stack.platforms:
            continue
        first = platform_named(stack.platforms[0])
        if project.pins(name, first).get("toolchain") == "debian" and platform != host_platform():
            recipes = ", ".join(stack.recipes)
            additions.append(((name, "platforms"), f"{name} has a toolchain that can cross-build: {recipes}"))
            additions.append(((name, "default_for"), f"a plain build or run takes {name} for this platform"))
        elif stack.default:
            for recipe in stack.recipes:
                is_new = platform.subdir not in stack.also_for.get(recipe, ())
                if is_new and render_recipe(project, recipe, name, first).options.convertible:
                    additions.append(((name, "also_for", recipe), f"{name}: {recipe} can be converted"))
    return additions


def add_platform(project: Project, platform: Platform) -> list[str]:
    """What changed, in words; nothing if the project has the platform wherever it can."""
    file = project.root / CONFIG_FILE
    text = read_text(file).rstrip("\n") + "\n"
    additions = [] if platform == host_platform() else _additions(project, platform)
    for path, _ in additions:
        text = _with_item(text, ("stacks", *path), platform.subdir)
    if additions:
        Document(text, file).validated(ChannelConfig)
        write_text(file, text)
    elif all(platform.subdir not in stack.platforms for stack in project.config.stacks.values()):
        raise ChannelsmithError(
            f"no stack can build for {platform.subdir}", "That takes a stack whose toolchain pin is debian."
        )
    return [reason for _, reason in additions]
