"""Damages sound files at random, and prints each one that lets out anything but `bn.Error`.

    python -m tests.fuzzing FOLDER ROUNDS [SEED]

It runs as a process of its own, so that its caps and a crash in native code stay away from the other tests.
"""

import faulthandler
import gzip
import io
import json
import random
import re
import resource
import sys
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import bnclassify as bn
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.sources import open_source
from tests.examples import MIXED_NODES, mixed_table
from tests.exchange.other_tools import samples

MEMORY_BYTES, SECONDS_A_FILE = 2 << 30, 20
MODELS = Path(__file__).parent.parent / "models"
PIECES = [
    *(bytes([mark]) for mark in b"\0\t\n\r \"'\\,;:|#%&*!?-=(){}[]<>/@\x1a\xff"),
    *b"0 1 -1 1e999 1e-999 1e300 1/0 nan inf null ~ true 99999999999999999999 0x10 1,5".split(),
    *b"1.234 [] {} &a *a <<: ---".split(),
    *b"/* // <!-- ]]> &amp; &#0; \\ud800 table default type counts".split(),
    *b"normal edges parents @data sep=; Total".split(),
    *(text.encode() for text in ("é", "²", "１２", "\ufeff", "\u2028", "\xa0", "😀")),
    *(piece * 3000 for piece in (b"[", b"(", b"9", b" ", b'{"a":')),
]
ARFF = b"""% weather
@relation t
@attribute outlook {sunny, 'light rain'}
@attribute heat numeric
@attribute note string
@attribute day date "yyyy-MM-dd"
@attribute y {p, q}
@data
sunny,1.5,'a, b',2020-01-02,p
'light rain',?,c,?,q
{0 sunny, 1 3, 2 d, 4 q}
"""


def sound_models(folder):
    found = [
        (".yaml", path.read_bytes())
        for path in sorted([*MODELS.glob("*.yaml"), *Path(__file__).parent.glob("released/format-2/*.yaml")])
        if b"data:" not in path.read_bytes()
    ]
    rows = mixed_table(rows=60)
    for keys in (
        {"structure": "auto"},
        {"structure": "tan", "discriminative": True, "estimator": "hierarchical"},
    ):
        bn.save(bn.fit(rows, "y", nodes=MIXED_NODES, **keys), folder / "sound.yaml")
        found.append((".yaml", (folder / "sound.yaml").read_bytes()))
    for suffix in (".bif", ".xmlbif", ".xdsl", ".net"):
        bn.save(bn.fit(rows[["size", "flag", "y"]], "y", structure="tan"), folder / f"sound{suffix}")
        found += [
            (suffix, (folder / f"sound{suffix}").read_bytes()),
            (suffix, samples.FILES[suffix].encode()),
        ]
    return [*found, (".xdsl", samples.NOISY_OR.encode()), (".xdsl", samples.DETERMINISTIC.encode())]


def sound_tables():
    rows, workbook = mixed_table(rows=12), io.BytesIO()
    rows.to_excel(workbook, index=False)
    return [
        (".csv", rows.to_csv(index=False).encode()),
        (".csv", ("Report\n\n" + rows.to_csv(sep=";", decimal=",")).encode("cp1252")),
        (".tsv", rows.to_csv(sep="\t", index=False).encode("utf-16")),
        (".txt", rows.drop(columns="note").to_string().encode()),
        (".jsonl", rows.to_json(orient="records", lines=True).encode()),
        (".json", rows.to_json(orient="records", indent=1).encode()),
        (".arff", ARFF),
        (".xlsx", workbook.getvalue()),
        (".parquet", rows.to_parquet(compression=None)),
    ]


def damaged(content, chooser):
    for _ in range(chooser.choice([1, 1, 1, 2, 4])):
        # Whole words and lines reach the checks behind a parser, and single bytes test the parser itself.
        parts = re.findall(
            chooser.choice([rb"[\w.]+|\W", rb"[\w.]+|\W", rb"[^\n]*\n?", rb"."]), content, re.DOTALL
        )
        if not parts:
            break
        at, piece = chooser.randrange(len(parts)), chooser.choice(PIECES)
        other = chooser.choice(parts)
        new = chooser.choice(
            [b"", piece, piece, other, parts[at] + piece, parts[at] + other, chooser.randbytes(1)]
        )
        content = b"".join([*parts[:at], new, *(parts[at + 1 :] if chooser.random() < 0.95 else [])])
    return content


def damaged_workbook(content, chooser):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as sound, zipfile.ZipFile(result, "w") as copy:
        target = chooser.choice(
            [name for name in sound.namelist() if re.search("sheet1|Strings|workbook", name)]
        )
        for name in sound.namelist():
            copy.writestr(name, damaged(sound.read(name), chooser) if name == target else sound.read(name))
    return result.getvalue()


def read_model(path):
    model = bn.load(path)
    bn.save(model, path.with_name("again.yaml"))
    try:
        bn.load(path.with_name("again.yaml"))
    except bn.Error as error:
        raise AssertionError("`save` wrote a file that `load` refuses") from error


def read_table(path):
    source = open_source(path, ReadOptions(), ["y"])
    for batch in source.batches():
        batch.rows.validate(full=True)
        if len(batch):
            source.locate(batch.source_rows[-1])


def main(folder, rounds, seed=0):
    folder = Path(folder)
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", bn.DataWarning)
    sound = [(read_model, *file) for file in sound_models(folder)] + [
        (read_table, *file) for file in sound_tables()
    ]
    for read, suffix, content in sound:  # a file that is refused as it stands would test nothing
        (folder / f"sound{suffix}").write_bytes(content)
        read(folder / f"sound{suffix}")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    outcomes, escapes = Counter(), {}
    for number in range(int(rounds) * len(sound)):
        read, suffix, content = sound[number % len(sound)]
        chooser = random.Random(
            f"{seed} {number}"
        )  # so a change to one file leaves the others' damage as it is
        is_workbook = suffix == ".xlsx" and chooser.random() < 0.7
        content = (damaged_workbook if is_workbook else damaged)(content, chooser)
        if chooser.random() < 0.04:
            content = gzip.compress(content, mtime=0)
            content = damaged(content, chooser) if chooser.random() < 0.5 else content
        path = folder / f"{number}{suffix}"
        path.write_bytes(content)
        faulthandler.dump_traceback_later(SECONDS_A_FILE, exit=True)
        try:
            read(path)
            outcomes[f"{suffix} read"] += 1
        except bn.Error:
            outcomes[f"{suffix} refused"] += 1
        except Exception:
            escapes[str(path)] = traceback.format_exc(-3)
            continue  # the file stays, to be looked at
        path.unlink()
    faulthandler.cancel_dump_traceback_later()
    print(json.dumps({"outcomes": outcomes, "escapes": escapes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
