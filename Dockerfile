# docker build -t ordsel [--build-arg EXTRAS=postgres,s3,dask] .
FROM python:3.14-slim AS build
ARG EXTRAS=""
RUN pip install --quiet uv && python -m venv --without-pip /opt/ordsel
WORKDIR /src
COPY . .
RUN uv pip install --quiet --python /opt/ordsel --compile-bytecode ".[$EXTRAS]"

FROM python:3.14-slim
COPY --from=build /opt/ordsel /opt/ordsel
# Numba reads its cache only from a folder that it can write, and the code is read-only.
ENV PATH=/opt/ordsel/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/ordsel \
    ORDSEL_DATA_DIR=/data \
    ORDSEL_HOST=0.0.0.0 \
    ORDSEL_PORT=8000
RUN install -d -m 700 -o 10001 -g 10001 /data /var/cache/ordsel
USER 10001:10001
WORKDIR /data
RUN python -c "from ordsel_server.warmup import warm_worker; warm_worker()"
VOLUME /data
EXPOSE 8000
# The start period leaves time to compile the kernels for a processor unlike the builder's.
HEALTHCHECK --start-period=5m --timeout=5s \
    CMD python -c "import httpx; httpx.get('http://127.0.0.1:$ORDSEL_PORT/readyz', trust_env=False).raise_for_status()"
CMD ["ordsel", "serve"]
