# From the repository's root: docker build -f deploy/container/Dockerfile -t neuler .
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/neuler

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates nats-server python3-venv \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --system --uid 7422 --create-home --home-dir /var/lib/neuler neuler
COPY --from=build /source/target/release/neuler /usr/local/bin/neuler
USER neuler
WORKDIR /var/lib/neuler
# Inside the container, the console listens on every address. Publish its port on the host's loopback only.
ENV NEULER_DATA=/var/lib/neuler NEULER_CONSOLE__ADDRESS=0.0.0.0
VOLUME /var/lib/neuler
EXPOSE 7422
HEALTHCHECK --start-period=1m CMD ["neuler", "doctor", "console"]
ENTRYPOINT ["neuler"]
CMD ["serve"]
