# From the project's root: docker build -f deploy/Dockerfile -t tradewind .
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
COPY pyproject.toml README.md /source/
COPY tradewind /source/tradewind
RUN uv venv /opt/tradewind \
    && uv pip install --python /opt/tradewind --torch-backend cpu --compile-bytecode --no-cache /source

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home tradewind \
    && install -d -o tradewind -m 700 /data
COPY --from=build /opt/tradewind /opt/tradewind
ENV PATH=/opt/tradewind/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/home/tradewind/kernels \
    TRADEWIND_DATA=/data \
    TRADEWIND_HOST=0.0.0.0
USER 10001
WORKDIR /home/tradewind
# Compiles the kernels now, and not at every start.
RUN python -c "from tradewind.settings import Settings; from tradewind.web.warm_up import warm_up; warm_up(Settings())"
COPY deploy/feed.py deploy/
EXPOSE 8000
CMD ["tradewind", "serve"]
