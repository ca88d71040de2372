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
    ],
)
def test_everything_else_stays(text):
    assert rewrite.rewrite_text(text, "pkg") == text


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
