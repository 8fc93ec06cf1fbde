FROM python:3.12-slim AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.12-slim AS base
RUN useradd --create-home --uid 10001 cartfill \
    && install -d -o cartfill /store \
    && pip install --no-cache-dir "pip>=25.1"
COPY pyproject.toml constraints.txt /source/
COPY --from=wheel /wheel /wheel
ENV CARTFILL_STORE=/store NUMBA_CACHE_DIR=/home/cartfill/numba PIP_NO_CACHE_DIR=1
WORKDIR /home/cartfill
ENTRYPOINT ["cartfill"]

FROM base AS training
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --index-url "$TORCH_CPU_INDEX" --constraint /source/constraints.txt torch \
    && pip install --constraint /source/constraints.txt /wheel/*.whl "psycopg[binary]"
USER cartfill
RUN mkdir no-orders && cartfill nightly no-orders --sample-if-empty --store sample \
    && cartfill recommend hand-grinder --store sample
EXPOSE 8000

# No torch, pandas or DuckDB.
FROM base AS serving
RUN pip install --constraint /source/constraints.txt --group /source/pyproject.toml:serving "psycopg[binary]" && pip install --no-deps /wheel/*.whl
USER cartfill
# Loading any model compiles the hot loops, for the kind of processor that builds the image.
COPY --from=training --chown=cartfill /home/cartfill/sample sample
RUN cartfill recommend hand-grinder --store sample
EXPOSE 8000
CMD ["serve", "--host", "0.0.0.0", "--wait"]
