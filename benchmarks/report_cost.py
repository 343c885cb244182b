"""Time the report of a default fit beside the fit, each dataset in a new process.

    python benchmarks/report_cost.py [telegram cora-ml ...]

The fit's time includes its imports, reading and predicting, as `scalenet fit` does. The report's
includes its own imports, except in the column without removals. Memory is how far the report
raises the process's peak.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import scalenet

DATASETS = ["telegram", "cora-ml", "squirrel", "proteins"]


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def row(name):
    start = time.perf_counter()
    from scalenet.io.graph_sets import names_graph_set

    if names_graph_set(name, {}):
        data, classifier = scalenet.read_graph_set(name), scalenet.GraphClassifier(model="auto")
    else:
        data, classifier = scalenet.load_dataset(name), scalenet.NodeClassifier(model="auto")
    classifier.fit(data).predictions(data)
    times, peak = [time.perf_counter()], peak_megabytes()
    pages = []
    for removals in (None, 0):
        pages.append(scalenet.make_report(classifier, removals=removals).html())
        times.append(time.perf_counter())
    fit, full, bare = times[0] - start, times[1] - times[0], times[2] - times[1]
    return (
        f"| {name} | {fit:.1f} | {full:.2f} ({full / fit:.0%}) | {bare:.2f} "
        f"| {peak_megabytes() - peak:.0f} | {len(pages[0].encode()) / 1000:.0f} |"
    )


def main(names):
    print("| data | fit s | report s | with `--removals 0` s | more memory MB | file kB |")
    print("|---" * 6 + "|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as workers:
        for line in workers.map(row, names):
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or DATASETS)
