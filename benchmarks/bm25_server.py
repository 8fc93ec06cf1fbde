"""The peer: implicit's BM25 behind FastAPI and uvicorn. Usage: bm25_server.py STORE --port P"""

import sys
from pathlib import Path

import numpy as np
import orjson
import scipy.sparse as sp
import uvicorn
from fastapi import FastAPI, Request, Response
from implicit.nearest_neighbours import BM25Recommender

from cartfill.recommend.schemas import CartRequest
from cartfill.store.models import Store
from cartfill_training.interactions import Interactions

store = Store(Path(sys.argv[1]))
history = Interactions.of_model(store.load(store.current().version))
row_of = {item_id: row for row, item_id in enumerate(history.item_ids)}
model = BM25Recommender(K=200)
model.fit(sp.csr_matrix(history.matrix(), dtype=np.float64), show_progress=False)
app = FastAPI()


# Bodies are parsed and written as cartfill's route does it.
@app.post("/v1/recommendations")
async def recommend(request: Request) -> Response:
    asked = CartRequest.model_validate_json(await request.body())
    rows = [row_of[line.item_id] for line in asked.cart]
    cart = sp.csr_matrix((np.ones(len(rows)), rows, [0, len(rows)]), shape=(1, len(row_of)))
    found, scores = model.recommend(0, cart, N=asked.top_n + len(rows))
    ranked = zip(found.tolist(), scores.tolist(), strict=True)
    items = [{"item_id": history.item_ids[row], "score": score} for row, score in ranked]
    return Response(orjson.dumps({"items": items[: asked.top_n]}), media_type="application/json")


@app.post("/empty")
@app.get("/readyz")
async def empty() -> Response:
    return Response(b"{}", media_type="application/json")


uvicorn.run(app, port=int(sys.argv[3]), access_log=False, proxy_headers=False, server_header=False)
