"""Samples as users keep them, for tosa-run and --calibration alike."""

import shlex
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from running import floats, identity_model, tosa_run
from tools import ours

from tosa_translate import Builder, TranslationError, run, save, translate

SHAPE = (1, 2, 3)
SAMPLES = floats(12, *SHAPE)
ROWS = SAMPLES.reshape(12, -1)


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    b = Builder()
    save(b.build(b.reduce_sum(b.tanh(b.input("f32", SHAPE, name="x")), 2)), "m.tosa")


def in_folder(name, write):
    """The names sort otherwise by their letters than by their numbers."""
    for index, sample in enumerate(SAMPLES):
        path = Path("d", name.format(index=index, half=index // 6))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            write(file, sample)
    return ["d"]


def with_clutter():
    in_folder("{index}.npy", np.save)
    np.save("d/labels.npy", np.arange(12))
    for name in "README.md", ".DS_Store", "classes.txt", "Icon\r", "m.tflite", "m.pt2":
        Path("d", name).write_text("words")
    return ["d"]


def as_csv(delimiter=",", header="", decimal=".", **how):
    lines = [delimiter.join(repr(float(v)).replace(".", decimal) for v in row) for row in ROWS]
    Path("s.csv").write_text(header + "\n".join(lines) + f"\n\n{delimiter * 5}\n", **how)
    return ["s.csv"]


WAYS = {
    "own axis": lambda: np.save("s", SAMPLES) or ["s.npy"],
    "batch axis": lambda: np.save("s", SAMPLES[:, 0]) or ["s.npy"],
    "own key": lambda: np.savez("s", data=SAMPLES) or ["s.npz"],
    "upper case": lambda: np.savez("s", X=SAMPLES, other=np.arange(12)) or ["s.npz"],
    "labels": lambda: np.savez("s", y=np.arange(12), images=SAMPLES[:, 0]) or ["s.npz"],
    "pickled labels": lambda: np.savez("s", a=SAMPLES, b=np.array([None] * 12)) or ["s.npz"],
    "unnamed": lambda: np.savez("s", *SAMPLES) or ["s.npz"],
    "numbered": lambda: np.savez("s", **{f"s{n}": s for n, s in enumerate(SAMPLES)}) or ["s.npz"],
    "folder": lambda: in_folder("é {index}.NPY", np.save),
    "clutter": with_clutter,
    "subfolders": lambda: in_folder(
        "golden_retriever{half}/{index}.npy", lambda f, s: np.save(f, s[0])
    ),
    "list": lambda: in_folder("{index}.npy", np.save) and [f"d/{n}.npy" for n in range(12)],
    "archives": lambda: in_folder("{index}.npz", lambda f, s: np.savez(f, x=s)),
    "named": lambda: in_folder("{index}.npy", np.save) and ["x=d"],
    "raw": lambda: SAMPLES.tofile("s.bin") or ["s.bin"],
    "raw files": lambda: in_folder("{index}.raw", lambda f, s: f.write(s.tobytes())),
    "csv": as_csv,
    "spreadsheet": lambda: as_csv(";", "á;b;c;d;e;f\n", ",", encoding="utf-8-sig", newline="\r\n"),
    "pandas": lambda: as_csv(",", "0,1,2,3,4,5\n"),
    "tabs": lambda: as_csv("\t"),
    "savetxt": lambda: np.savetxt("s.txt", SAMPLES.reshape(-1, 3), header="a, b") or ["s.txt"],
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_samples(way):
    paths = WAYS[way]()
    assert tosa_run("m.tosa", *paths, "--dump", "all.npz")[::2] == (0, "")
    np.testing.assert_array_equal(np.load("all.npz")["x"], SAMPLES)
    quantized = [translate("m.tosa", quantize="int8", calibration=c) for c in (paths, SAMPLES)]
    assert quantized[0] == quantized[1]


def test_outputs_are_stacked_as_the_samples_were():
    assert [run("m.tosa", x)[0].shape for x in (SAMPLES, SAMPLES[:, 0])] == [
        (12, 1, 2, 1),
        (12, 2, 1),
    ]


def test_batches_from_an_iterator():
    batches = iter(np.split(SAMPLES[:, 0], 3))
    quantized = [translate("m.tosa", quantize="int8", calibration=c) for c in (batches, SAMPLES)]
    assert quantized[0] == quantized[1]


def test_the_model_may_follow_the_samples():
    for paths in WAYS["list"](), ["d"]:
        ours("--quantize", "int8", "-o", "q.tosa", "--calibration", *paths, "m.tosa")


@pytest.mark.parametrize("arguments", ["d", "d/x d/y", "y=d/y x=d/x"])
def test_a_folder_for_each_input(arguments):
    in_folder("x/{index}.npy", np.save)
    in_folder("y/{index}.npy", lambda file, sample: np.save(file, 3 * sample))
    b = Builder()
    save(b.build(b.sub(*(b.input("f32", SHAPE, name=name) for name in "xy"))), "two.tosa")
    assert tosa_run("two.tosa", *arguments.split(), "-o", "o.npz").status == 0
    np.testing.assert_array_equal(np.load("o.npz")["out0"], SAMPLES - 3 * SAMPLES)


def appended_arrays():
    with open("s.npy", "wb") as file:
        for sample in SAMPLES:
            np.save(file, sample)
    return "s.npy"


def text(content, name="s.csv", **how):
    Path(name).write_text(content, **how)
    return name


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: np.savez("s", train=SAMPLES, test=SAMPLES) or "s.npz", "'test', 'train' all fit"),
        (lambda: np.savez("s", *SAMPLES, ROWS[0, :5]) or "s.npz", "'arr_12' has the shape [5]"),
        (lambda: ROWS[:, :5].ravel()[:-1].tofile("s.bin") or "s.bin", "236 bytes, and a sample"),
        (lambda: (SAMPLES / np.float64(3)).tofile("s.bin") or "s.bin", "do not look like float32"),
        (lambda: text("1,2,3,4,5,6,7\n" * 6), "leave out any column of labels"),
        (lambda: text("1,2,3,4,5,6\n\n1,2,3\n"), "s.csv:3:1: error: this row has 3 values"),
        (lambda: text("1,2,3,4,5,6\n1,2,,4,5,6\n"), "s.csv:2:1: error: value 3 of this row"),
        (lambda: text("1,2,3,4,5,6\n", encoding="utf-16"), "it is UTF-16"),
        (
            lambda: text("1,2,3,4,5,6\n#DIV/0!,2,3,4,5,6\n"),
            "2:1: error: value 1 of this row is '#DIV",
        ),
        (lambda: text("#N/A,2,3,4,5,6\n1,2,3,4,5,6\n"), "1:1: error: value 1 of this row is '#N/A"),
        (lambda: text("1.5\t1,250\t3\t4\t5\t6\n"), "the comma in '1,250' may part the thousands"),
        (lambda: text("0,1,2,3,4,5\n9,0,255,3,3,8\n"), "1:1: error: this row counts from 0"),
        (appended_arrays, "several arrays, one after another"),
        (lambda: text(""), "0 rows"),
        (lambda: WAYS["folder"]() and text("", "d/a.heic") and "d", "a.heic: error: this is no"),
        (lambda: Image.new("L", (3, 2)).save("s.png") or "s.png", "--mean 0 --std 255 for 0 to 1"),
    ],
)
def test_what_is_ambiguous_names_its_cause(write, message):
    status, _, err = tosa_run("m.tosa", write())
    assert status == 2 and message in err and "help: " in err


def test_tables_of_integers_and_bools():
    for rows in [[0, 1, 2, 3], [0, 1, 2, 3]], [[0, 1, 2, 3], [4, 5, 6, 7]]:
        np.savetxt("s.csv", rows, "%d", ",")
        assert seen((4,), "s.csv", dtype="i32").tolist() == rows
    assert "the comma in '12,000' may part" in seen((2,), text("7\t12,000\n"), dtype="i32")
    assert "holds 255" in seen((2,), text("\0\xff", "s.bin", encoding="latin-1"), dtype="bool")
    assert seen((2,), text("\0\1", "s.bin"), dtype="bool").tolist() == [[False, True]]


def test_two_unnamed_arrays_that_may_be_an_input_and_its_output():
    save(identity_model("f32", SHAPE), "same.tosa")
    np.savez("s", *SAMPLES[:2])
    status, _, err = tosa_run("same.tosa", "s.npz")
    assert status == 2 and "'arr_1' may be another sample, or an expected output" in err


# Images

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)


def seen(shape, *arguments, dtype="f32"):
    save(identity_model(dtype, shape), "i.tosa")
    outcome = tosa_run("i.tosa", *arguments, "-o", "o.npz")
    return np.load("o.npz")["out0"] if outcome.status == 0 else outcome.err


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((1, 5, 7, 3), (0, 1, 2)), ((1, 3, 5, 7), (2, 0, 1)), ((3, 5, 7), (2, 0, 1))],
)
@pytest.mark.parametrize("file", ["a.PNG", "a.bmp"])
def test_an_image_is_laid_out_as_the_input(shape, axes, file):
    Image.fromarray(PIXELS).save(file)
    result = seen(shape, "--mean", 10, 20, 30, "--std", "2,4,8", file)
    expected = ((PIXELS - [10.0, 20, 30]) / [2, 4, 8]).transpose(axes)
    np.testing.assert_array_equal(result, expected.reshape(shape))


def test_images_of_every_size_and_mode():
    Path("d").mkdir()
    Image.new("RGB", (40, 9), (51, 51, 51)).save("d/1.jpg")
    Image.new("RGBA", (2, 3), (102, 102, 102, 255)).save("d/2.png")
    Image.new("I;16", (8, 8), 153 * 257).save("d/3.png")
    Image.new("L", (8, 8), 204).convert("P").save("d/4.gif")
    for shape in (1, 1, 6, 8), (1, 4, 8, 3), (1, 3, 4, 4), (6, 8):
        result = seen(shape, "d", "--mean", 0, "--std", 255)
        assert result.shape == (4, *shape)
        np.testing.assert_allclose(result.T, np.broadcast_to([0.2, 0.4, 0.6, 0.8], result.T.shape))


def test_a_photograph_is_turned_upright():
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save("a.png", exif=exif)
    np.testing.assert_array_equal(seen((5, 7, 3), "a.png", "--mean=0", "--std=1"), PIXELS)


def test_images_for_integers():
    Image.fromarray(PIXELS).save("a.png")
    assert "--mean 128 --std 1" in seen((5, 7, 3), "a.png", dtype="i8")
    centered = seen((5, 7, 3), "a.png", "--mean=128", "--std=1", dtype="i8")
    np.testing.assert_array_equal(centered, PIXELS.astype(int) - 128)
    np.testing.assert_array_equal(seen((5, 7, 3), "a.png", dtype="i32"), PIXELS)
    row = "tensor<5x7x3xui8>"
    text(f"func.func @main(%x: {row}) -> {row} {{ return %x : {row} }}", "u.mlir")
    np.testing.assert_array_equal(run("u.mlir", "a.png")[0].view(np.uint8), PIXELS)


def test_the_usual_normalizations_can_be_pasted():
    Image.fromarray(PIXELS).save("a.png")
    hints = seen((1, 5, 7, 3), "a.png").partition("in 0 to 255: ")[2].split("; ")
    results = [seen((1, 5, 7, 3), "a.png", *shlex.split(h.split(" for ")[0])) for h in hints]
    imagenet = (PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = PIXELS / 255, PIXELS / 127.5 - 1, imagenet
    np.testing.assert_allclose(np.concatenate(results), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((1, 3, 9, 3), "a.png --mean 0 --std 1", "which of its axes has the channels"),
        ((1, 784), "a.png --mean 0 --std 1", "is not one image"),
        ((1, 1, 5, 7), "a.png --mean 1,2,3 --std 1", "does not have the 3 channels"),
        ((5, 7, 3), "a.png --mean 0.5 --std 0.25", "--mean=127.5 --std=63.75"),
        ((5, 7, 3), "a.png --std 255", "one needs the other"),
        ((5, 7, 3), "a.png --mean 1,2 --std 1,2,3", "as many numbers"),
        ((5, 7, 3), "a.png --mean 0 --std 0", "above 0"),
        ((5, 7, 3), "cut.png --mean 0 --std 1", "cut.png: error: the image is damaged"),
        ((5, 7, 3), "film.gif --mean 0 --std 1", "several frames"),
        ((5, 7, 3), "floats.npy --mean 0 --std 255", "are for images"),
    ],
)
def test_bad_images_and_normalizations(shape, arguments, message):
    Image.fromarray(PIXELS).save("a.png")
    Image.fromarray(PIXELS).save(
        "film.gif", append_images=[Image.fromarray(~PIXELS)], save_all=True
    )
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:80])
    np.save("floats", PIXELS / 255)
    assert message in seen(shape, *arguments.split())


def test_an_image_past_the_limit():
    Path("a.ppm").write_bytes(b"P6 20000 20000 255 ")
    assert "past the limit of 178,956,970 pixels" in seen((5, 7, 3), "a.ppm", "--mean=0", "--std=1")


def test_bytes_for_a_float_input():
    np.save("s", PIXELS)
    save(identity_model("f32", PIXELS.shape), "i.tosa")
    assert "gets uint8 values as they are" in tosa_run("i.tosa", "s.npy").err
    with pytest.warns(UserWarning, match="uint8"):
        run("i.tosa", PIXELS)
    np.testing.assert_allclose(run("i.tosa", PIXELS, mean=0, std=255)[0], PIXELS / 255)
    with pytest.raises(TranslationError, match="no use without samples"):
        translate("i.tosa", mean=0, std=255)


@pytest.mark.parametrize("kind", ["npy", "png", "bin", "csv", "npz"])
def test_memory_does_not_grow_with_the_samples(kind):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    save(identity_model("i32", pixels.shape), "i.tosa")
    peaks = []
    for count in 4, 4, 100:
        Path(folder := f"{len(peaks)}").mkdir()
        rows = np.tile(pixels.ravel().astype(np.int32), (count, 1))
        for index in range(count if kind in ("npy", "png") else 0):
            path = f"{folder}/{index}.{kind}"
            np.save(path, pixels) if kind == "npy" else Image.fromarray(pixels).save(path)
        if kind == "bin":
            rows.tofile(f"{folder}/s.bin")
        elif kind == "csv":
            np.savetxt(f"{folder}/s.csv", rows, "%d", ",")
        elif kind == "npz":
            np.savez(f"{folder}/s.npz", *[pixels] * count)
        tracemalloc.start()
        assert f"the last of {count} samples" in tosa_run("i.tosa", folder).out
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + rows.nbytes / 8
