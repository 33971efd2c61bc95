FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY publisher publisher
COPY server server
RUN uv venv /opt/brain && uv pip install --python /opt/brain --compile-bytecode -c constraints.txt ".[opensearch]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home brain \
    && install -d -o brain -g brain -m 700 /data \
    && install -d -o brain -g brain -m 755 /run/brain
COPY --from=build /opt/brain /opt/brain
# Owned by Brain's user, who can then read it whatever the clone's umask. `--chmod` would need BuildKit.
COPY --chown=10001:10001 deploy/healthcheck.py /opt/brain/healthcheck.py
# The model is downloaded once, into the data volume. Progress bars would break up the JSON log.
ENV PATH=/opt/brain/bin:$PATH \
    BRAIN_DATA_DIR=/data \
    BRAIN_HOST=0.0.0.0 \
    HF_HOME=/data/models \
    HF_HUB_DISABLE_PROGRESS_BARS=1 \
    HF_HUB_DISABLE_TELEMETRY=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8788
HEALTHCHECK --interval=15s --timeout=10s --start-period=5m CMD ["python", "/opt/brain/healthcheck.py"]
CMD ["brain", "serve"]
