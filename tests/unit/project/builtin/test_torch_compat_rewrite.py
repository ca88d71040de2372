import pytest
from projects import builtin_script, write

from channelsmith.project import builtin

rewrite = builtin_script(builtin.RECIPES / "torch-compat/rewrite.py")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import torch\nif torch._six.PY3:\n    pass\n", "import torch\nif True:\n    pass\n"),
        (
            "import numpy as xp\nxp.ones(1, xp.float), xp.int(2)\n",
            "import numpy as xp\nxp.ones(1, float), int(2)\n",
        ),
        (
            "from torch._six import (inf,\n    int_classes as ints)\nx\n",
            "inf = float('inf'); ints = int\n\nx\n",
        ),
        ("from numpy import float, ones\n", "float = float; from numpy import ones\n"),
        ("try: from torch._six import PY3\nexcept: pass\n", "try: PY3 = True\nexcept: pass\n"),
        ("import torch._six\n", "import torch\n"),
        ("from apex import amp  # mixed\n", "from pkg._apex_amp import amp as amp  # mixed\n"),
        ("n = kept.view(f(a, b),\n  -1).sum(1)\n", "n = kept.reshape(f(a, b),\n  -1).sum(1)\n"),
        ("right[:k].view(-1).float().sum(0)\n", "right[:k].reshape(-1).float().sum(0)\n"),
    ],
)
def test_leftovers_are_rewritten_on_their_own_lines(old, new):
    assert rewrite.rewrite_text(old, "pkg") == new


@pytest.mark.parametrize(
    "text",
    [
        "import numpy as np\nnp.float32, np.int_, np.bool_, other.np.float\n",
        "import numpy as np\n# np.float\ns = 'np.float'\n",
        "import numpy as np\nnp.float = float\n",
        "np.float\n",
        "def f():\n    yield from g()\n    raise a from b\n",
        "from . import *\nfrom ..a.b import (c,\n  d,)\n",
        "x.view(-1)[0] = 1\nx.view(-1).float().add_(1)\nflat = x.view(-1)\nx.view(-1).sort_()\n",
        "x.view(kinds[-1]).sum(), x.view(kind(0, -1, 0)).sum(), view(-1).sum()\n",
        "def other(gamma):\n    gamma = gamma[0]\n",
    ],
)
def test_everything_else_stays(text):
    assert rewrite.rewrite_text(text, "pkg") == text


@pytest.mark.parametrize("gamma", [2.0, (2.0,)])
def test_the_cpu_focal_loss_takes_the_numbers_that_its_config_holds(gamma):
    names = {}
    old = "def sigmoid_focal_loss_cpu(gamma):\n    gamma = gamma[0]\n    return gamma\n"
    exec(rewrite.rewrite_text(old, "pkg"), names)
    assert names["sigmoid_focal_loss_cpu"](gamma) == 2.0


def test_a_folder_gets_the_apex_stand_in_only_where_it_is_imported(tmp_path):
    for name in ("uses/__init__.py", "uses/layers/__init__.py", "plain/__init__.py"):
        write(tmp_path / name, "")
    write(tmp_path / "uses/layers/nms.py", "from apex import amp\n")
    write(tmp_path / "plain/python2.py", 'x = """never closed\n')
    rewrite.rewrite_python(tmp_path)
    assert list(tmp_path.rglob("_apex_amp.py")) == [tmp_path / "uses/_apex_amp.py"]


def test_new_tensors_are_contiguous_as_they_were_in_2019(tmp_path):
    source = write(
        tmp_path / "op.cu", "auto a = at::zeros_like(grad); auto b = at::zeros_like(grad, options);"
    )
    for _ in range(2):
        rewrite.rewrite_native(tmp_path)
    assert (
        source.read_text()
        == "auto a = at::zeros_like(grad).contiguous(); auto b = at::zeros_like(grad, options);"
    )
