"""Write a made-up citation graph as two CSV files. None of these papers exists.

    python examples/made_up_papers.py FOLDER

A paper mostly cites older papers on its own topic, and its keywords and venue hint at the topic.
Two papers in three have no topic in nodes.csv: those are the ones to predict.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

KEYWORDS = {
    "astronomy": ["galaxy", "orbit", "telescope", "redshift", "nebula"],
    "biology": ["protein", "genome", "cell", "enzyme", "species"],
    "computing": ["compiler", "network", "algorithm", "cache", "database"],
    "geology": ["basalt", "fault", "sediment", "glacier", "mantle"],
}
VENUES = ["Sky Letters", "Life Reports", "Systems Notes", "Earth Papers"]
PAPERS, CITATIONS = 1500, 4


def main(folder):
    rng = np.random.default_rng(0)
    ids = np.array([f"paper-{k}" for k in range(PAPERS)])
    topics = rng.integers(len(KEYWORDS), size=PAPERS)

    def hint(truthful):
        return np.where(rng.random(PAPERS) < truthful, topics, rng.permutation(topics))

    words = np.array(list(KEYWORDS.values()))
    keywords = [words[hint(0.2), rng.integers(5, size=PAPERS)] for _ in range(3)]
    nodes = {
        "id": ids,
        "keywords": [" ".join(three) for three in zip(*keywords, strict=True)],
        "venue": np.array(VENUES)[hint(0.2)],
        "pages": rng.integers(4, 30, size=PAPERS),
        "topic": np.where(rng.random(PAPERS) < 1 / 3, np.array(list(KEYWORDS))[topics], ""),
    }
    edges = set()
    for paper in range(20, PAPERS):
        odds = np.where(topics[:paper] == topics[paper], 8.0, 1.0)
        edges |= {(paper, cited) for cited in rng.choice(paper, CITATIONS, p=odds / odds.sum())}

    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(nodes).to_csv(folder / "nodes.csv", index=False)
    pd.DataFrame(ids[sorted(edges)], columns=["source", "target"]).to_csv(
        folder / "edges.csv", index=False
    )
    print(f"Wrote a made-up citation graph to {folder / 'edges.csv'} and {folder / 'nodes.csv'}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
