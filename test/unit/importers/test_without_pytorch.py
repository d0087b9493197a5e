"""A .pt2 file where PyTorch is not installed."""

import sys
import zipfile

import pytest
from running import tosa_run

from tosa_translate import TranslationError, translate


@pytest.mark.parametrize("name", ["model.pt2", "MODEL.PT2", "model"])
def test_the_error_says_what_to_install(name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("model/archive_format", "pt2")
    with pytest.raises(TranslationError, match=r"pip install 'tosa-translate\[torch\]'"):
        translate(tmp_path / name)
    assert "tosa-translate[torch]" in tosa_run(tmp_path / name, "--random").err
