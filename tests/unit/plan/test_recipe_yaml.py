import pytest
from engine_projects import recipe_yaml_project
from projects import edit, write

from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project
from channelsmith.util.errors import InputError


@pytest.fixture
def folder(tmp_path):
    return recipe_yaml_project(tmp_path)


def rendered(folder):
    (job,) = select_jobs(load_project(folder), ["modern"])
    return job


def test_it_is_rendered_for_the_stacks_that_it_does_not_skip(folder):
    job = rendered(folder)
    assert (job.stack, job.recipe.name, job.recipe.version) == ("plain", "modern", "1.10")
    assert job.recipe.requirements("host") == ["data"]
    assert job.recipe.run_exports == ["modern >=1.10,<1.11.0a0"]
    assert job.recipe.texts("build", "script_env") == ["WORD=mild"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editors_encoding_and_line_ends_change_nothing(folder, encoding):
    clean, file = rendered(folder).recipe.meta, folder / "recipes/modern/recipe.yaml"
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert rendered(folder).recipe.meta == clean


@pytest.mark.parametrize(
    ("old", "new", "said", "advice"),
    [
        ("  number: 0", "  nmber: 0", r"recipe.yaml:11: the key 'build/nmber'", "'number'"),
        ("${{ flavour }}", "${{ flavor }}", r"recipe.yaml:17: .*flavor", "'flavour'"),
        ("about:", "outputs: [a]\nabout:", "several outputs", "one recipe folder"),
    ],
)
def test_a_mistake_gets_its_line_and_advice(folder, old, new, said, advice):
    edit(folder / "recipes/modern/recipe.yaml", old, new)
    with pytest.raises(InputError, match=said) as raised:
        rendered(folder)
    assert advice in raised.value.advice


def test_two_recipes_in_one_folder_are_ambiguous(folder):
    write(folder / "recipes/modern/meta.yaml", "package: {name: modern, version: 1}")
    with pytest.raises(InputError, match="has both"):
        rendered(folder)
