"""Ways to damage a file. Each takes its content, that of another file, and the dice."""

import io
import json
import math
import re
import zipfile
from functools import cache

import numpy as np

TOKEN = re.compile(rb'[%#!@^]?[\w.$]+|"[^"\n]*"|\s+|.', re.DOTALL)
NUMBERS = [b"0", b"1", b"-1", b"2", b"7", b"32", b"255", b"2147483647", b"9" * 19, b"9" * 5000]
BYTES = [0, 1, 2, 3, 4, 8, 0x7F, 0x80, 0xFE, 0xFF]
INTEGERS = [0, 1, 2, 3, 7, -1, -2, 64, 255, 1000, 30_000, 10**6, 1 << 24, 10**9, 2**31 - 1, 1 << 40]
INTEGERS += [-(1 << 31), -(1 << 63), 2**63 - 1]
FLOATS = [0.0, -1.0, 0.5, 3.0, 1e-30, 1e4, 1e9, 3e38, math.inf, -math.inf, math.nan]
JSON_VALUES = [None, True, "", "x", "\0", "\ud800", [], [[]], {}, 10**400, *INTEGERS, *FLOATS]
ARRAY_TYPES = ["?", "i1", "u1", ">i2", "i8", "u8", "f2", ">f4", "f8", "g", "c8", "U2", "V2", "m8"]


@cache
def tokens_of(content):
    return TOKEN.findall(content)


def mutate_tokens(content, other, dice):
    tokens, foreign = list(tokens_of(content)), tokens_of(other)
    for _ in range(dice.choice([1, 1, 1, 2, 4])):
        at, choice = dice.randrange(len(tokens)), dice.random()
        at -= at > 0 and tokens[at].isspace() and dice.random() < 0.9
        if choice < 0.5:  # something of the same sort gets furthest
            sample = dice.choices(dice.choice([tokens, foreign]), k=60)
            alike = [t for t in sample if t[:1] == tokens[at][:1] and t != tokens[at]] or sample
            tokens[at] = dice.choice(
                NUMBERS if tokens[at][:1].isdigit() and choice < 0.3 else alike
            )
        elif choice < 0.65:
            tokens[at] = b""
        elif choice < 0.8:
            start = dice.randrange(len(foreign))
            tokens[at:at] = foreign[start : start + dice.choice([1, 2, 8, 40])]
        elif choice < 0.9:
            tokens[at] += dice.choice(
                [b" ", b"\n", b"// x\n", b"\r\n", bytes([dice.randrange(256)])]
            )
        else:
            tokens[at : at + dice.choice([2, 5, 30, 10**6])] = [b" "]
    return b"".join(tokens)


def mutate_bytes(content, other, dice):
    mutant = bytearray(content)
    for _ in range(dice.choice([1, 1, 1, 2, 5])):
        at, choice = dice.randrange(len(mutant)), dice.random()
        if choice < 0.85:
            near = mutant[at] + dice.choice([-4, -2, -1, 1, 2, 4]) & 255
            mutant[at] = dice.choice([near, near, dice.randrange(256), dice.choice(BYTES)])
        elif choice < 0.95:
            start = dice.randrange(len(other))
            mutant[at : at + 4] = other[start : start + 4]
        else:
            mutant[at + 1 : at + dice.choice([2, 9, 10**6])] = b""
    return bytes(mutant)


def mutate_header(content, other, dice):
    """Half of the time in the first bytes, where an image has its sizes and its type."""
    end = dice.choice([64, len(content)])
    return mutate_bytes(content[:end], other, dice) + content[end:]


def other_integer(number, dice):
    return dice.choice([number + 1, number - 1, 2 * number, *dice.choices(INTEGERS, k=5)])


def mutate_settings(content, other, dice):
    """Most often only the value of a key=value."""
    if dice.random() < 0.3:
        return mutate_tokens(content, other, dice)
    values = list(re.finditer(rb"(?<==).+", content))
    old = dice.choice(values)
    number = str(dice.choice(INTEGERS + FLOATS)).encode()
    new = dice.choice([number, number, dice.choice(values)[0]])
    return content[: old.start()] + new + content[old.end() :]


def other_values(array, dice):
    """With one element changed, or all of them."""
    values = array.flatten()
    number = dice.choice(FLOATS if array.dtype.kind == "f" else INTEGERS)
    where = dice.randrange(values.size) if values.size and dice.random() < 0.7 else ...
    with np.errstate(all="ignore"):
        values[where] = np.array(number).astype(array.dtype)
    return values.reshape(array.shape)


def _json_slots(part):
    keys = part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
    for key in keys:
        yield part, key
        yield from _json_slots(part[key])


def mutate_json(content, other, dice):
    if dice.random() < 0.15:
        return mutate_tokens(content, other, dice)
    document = json.loads(content)
    slots = list(_json_slots(document))
    (holder, key), choice = dice.choice(slots), dice.random()
    alike = [each[at] for each, at in slots if at == key]
    if choice < 0.1:
        del holder[key]
    elif choice < 0.4:
        holder[key] = json.loads(json.dumps(dice.choice(alike)))
    elif choice < 0.8 and type(holder[key]) is int:
        holder[key] = other_integer(holder[key], dice)
    else:
        holder[key] = dice.choice(JSON_VALUES)
    return json.dumps(document).encode()


def mutate_array(content, other, dice):
    """Of an .npy file: its bytes, its header's words, or the array as such."""
    choice, header_end = dice.random(), content.index(b"\n")
    if choice < 0.4 or b"|O" in content[:header_end]:
        return mutate_bytes(content, other, dice)
    if choice < 0.55:
        header = mutate_tokens(content[10:header_end], content[10:header_end], dice) + b"\n"
        length = (len(header) & 0xFFFF).to_bytes(2, "little")
        return content[:8] + length + header + content[header_end + 1 :]
    array = np.load(io.BytesIO(content))
    if choice < 0.8 and array.dtype.kind in "iuf":
        array = other_values(array, dice)
    elif choice < 0.9:
        array = np.zeros_like(array, dice.choice(ARRAY_TYPES))
    else:
        rows = np.atleast_1d(array)
        array = dice.choice([rows[:0], rows[1:], rows[None], rows.T, rows.ravel(), np.int8(1)])
    np.save(saved := io.BytesIO(), array)
    return saved.getvalue()


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return content.getvalue()


def mutate_archive(content, other, dice):
    """Most often a member, with a checksum that fits. A longer one is likelier."""
    choice = dice.random()
    if choice < 0.1:
        return mutate_bytes(content, other, dice)
    members = members_of(content)
    (name,) = dice.choices(list(members), [math.sqrt(len(data)) for data in members.values()])
    if choice < 0.13:
        del members[name]
    elif choice < 0.16:
        members[name] = dice.choice(list(members.values()))
    else:
        by_suffix = {"npy": mutate_array, "json": mutate_json}
        mutate = by_suffix.get(name.rpartition(".")[2], mutate_bytes)
        members[name] = mutate(members[name], members[name], dice)
    return zipped(members, dice.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
