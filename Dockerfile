FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/chronos \
    && /opt/chronos/bin/pip install --no-cache-dir --constraint requirements.txt .

FROM python:3.13-slim
# Redis is for `chronos serve` with no REDIS_URL. The server runs no repository's code.
RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data chronos \
    && install -d -o chronos -g chronos -m 700 /data
COPY --from=build /opt/chronos /opt/chronos
ENV PATH=/opt/chronos/bin:$PATH HOST=0.0.0.0 CHRONOS_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["chronos"]
CMD ["serve"]
