"""Speed, memory and scaling, each beside a peer in the same run, as a Markdown table.

    python benchmarks/performance.py [PART...]

The default is every part. A name that is no part gets the list of them.
"""

import os
import sys
import warnings
from importlib.metadata import version

# Before NumPy and Arrow start their thread pools; child processes inherit it.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

PEERS = ("numpy", "pandas", "pyarrow", "scikit-learn", "pgmpy", "pyagrum", "duckdb", "optbinning", "pyspark")


def main(names):
    import inputs
    import learning
    import networks
    import pyagrum
    import pyarrow
    import scale
    import speed
    import tuning

    warnings.simplefilter("ignore")
    pyarrow.set_cpu_count(1)
    pyagrum.setNumberOfThreads(1)
    every = (
        speed.batches,
        speed.rows,
        inputs.numbers,
        inputs.text,
        inputs.files,
        inputs.single,
        speed.reasons,
        speed.queries,
        speed.trees,
        speed.starting,
        networks.loading,
        networks.marginals,
        networks.diagnosis,
        networks.decisions,
        networks.exact_numbers,
        learning.em,
        learning.search,
        learning.search_growth,
        tuning.scorecard,
        tuning.largest,
        tuning.tuned_reasons,
        scale.growth,
        scale.memory,
        scale.evaluating,
        scale.watching,
        scale.spark,
    )
    parts = {part.__name__: part for part in every}
    if unknown := set(names) - set(parts):
        sys.exit(f"No such part: {', '.join(unknown)}. The parts are {', '.join(parts)}.")
    versions = ", ".join(f"{name} {version(name)}" for name in PEERS)
    print(f"Threads: 1 on both sides, and 2 for Spark. Python {sys.version.split()[0]}, {versions}.\n")
    print("| work | beside | ours | theirs | result |\n|---|---|--:|--:|---|")
    for name in names or parts:
        for line in parts[name]():
            print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
