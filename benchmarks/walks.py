"""Our walks beside ensmallen's and PecanPy's. Usage: walks.py PYTHON_WITH_THE_PEERS"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp

from cartfill_training.graph.walks import Walker
from cartfill_training.threads import usable_cores
from common import random_graph, row, timed

NODES, LENGTH, PER_NODE = 100_000, 40, 5
# The peers pin old versions of NumPy, so they run in an environment of their own.
PEERS = {
    "ensmallen": """
from ensmallen import Graph
graph = Graph.from_csv(edge_path=path, directed=False, edge_list_header=False, edge_list_separator="\\t",
    sources_column_number=0, destinations_column_number=1, weights_column_number=2, verbose=False)
graph.enable(vector_sources=True)
walk = lambda: graph.complete_walks(walk_length=length, iterations=per_node)
""",
    "PecanPy": """
import numpy as np
from numba_progress import ProgressBar
from pecanpy.pecanpy import PreCompFirstOrder
graph = PreCompFirstOrder(p=1, q=1, workers=threads)
graph.read_edg(path, weighted=True, directed=False)
graph.preprocess_transition_probs()
origins = np.tile(np.arange(graph.num_nodes, dtype=np.uint32), per_node)
steps = graph.get_has_nbrs(), graph.get_move_forward()
def walk():  # Its compiled core, without the conversion of each walk to a list of names.
    with ProgressBar(total=len(origins), disable=True) as progress:
        graph._random_walks(len(origins), length - 1, 0, origins, *steps, progress)
""",
}
SCRIPT = """
import sys, timeit
path, (length, per_node, threads) = sys.argv[1], map(int, sys.argv[2:])
{}
print(min(timeit.repeat(walk, number=1, repeat=3)))
"""

if __name__ == "__main__":
    graph, threads = random_graph(NODES, 10 * NODES), usable_cores()
    origins, millions = np.tile(np.arange(NODES), PER_NODE), NODES * PER_NODE * (LENGTH - 1) / 1e6
    row("Walker", f"Million steps a second, {threads} threads, best of 3")
    row(
        "cartfill, with its set-up",
        millions / min(timed(lambda: Walker(graph).walk(origins, LENGTH, 0))[0] for _ in range(3)),
    )
    with TemporaryDirectory() as folder:
        upper, path = sp.triu(graph), Path(folder, "edges.tsv")
        np.savetxt(path, np.column_stack([upper.row, upper.col, upper.data]), "%d\t%d\t%f")
        env = os.environ | dict.fromkeys(("RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads))
        for name, code in PEERS.items():
            command = [
                sys.argv[1],
                "-c",
                SCRIPT.format(code),
                path,
                *map(str, (LENGTH, PER_NODE, threads)),
            ]
            result = subprocess.run(command, env=env, capture_output=True, text=True)
            row(
                name,
                result.stderr.splitlines()[-1]
                if result.returncode
                else millions / float(result.stdout.split()[-1]),
            )
