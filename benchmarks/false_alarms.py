"""How often `monitor` fails a batch that comes from the same rows as the fit did, and one that has changed.

    python benchmarks/false_alarms.py [STRUCTURE...]

Each practice table is shuffled, and half of it is fitted. Batches of 50 to 2,000 rows are drawn from the other half.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import bnclassify as bn

TABLES = Path(__file__).parents[2] / "shared" / "data" / "practice"
LABEL, MOST_ROWS, SIZES, DRAWS = "class", 12_000, (50, 200, 500, 2000), 4


def alarms(path, structure):
    table = pd.read_csv(path, keep_default_na=False, na_values=["", "?"]).sample(frac=1, random_state=0)
    train, later = table[:MOST_ROWS:2], table[1:MOST_ROWS:2]
    model, random, found = bn.fit(train, LABEL, structure=structure), np.random.default_rng(0), Counter()
    for size in (size for size in SIZES if size <= len(later) for _ in range(DRAWS)):
        batch = later.sample(size, random_state=random)
        found["batches"] += 1
        found["with labels"] += not bn.monitor(model, batch)
        found["without labels"] += not bn.monitor(model, batch.drop(columns=LABEL))
    numbers = later[[name for name in model.features if later[name].nunique() > 20]].select_dtypes("number")
    for name in [name for name in numbers if (numbers[name].fillna(0) != 0).mean() > 0.5][:3]:
        batch = later[:500].drop(columns=LABEL)
        found["columns × 100"] += 1
        found["caught"] += not bn.monitor(model, batch.assign(**{name: batch[name] * 100}))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    columns = ("batches", "with labels", "without labels", "columns × 100", "caught")
    print(f"| structure | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for structure in sys.argv[1:] or ("naive_bayes", "scorecard", "auto"):
        total = Counter()
        for path in sorted(TABLES.glob("*.csv.gz")):
            total += (found := alarms(path, structure))
            print(structure, path.name, dict(found), file=sys.stderr, flush=True)
        print(f"| `{structure}` | {' | '.join(str(total[name]) for name in columns)} |", flush=True)
