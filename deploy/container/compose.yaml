# Neuler and its broker. docs/operations.md says how to make the passwords and start it.
name: neuler

services:
  nats:
    image: nats:2.10-alpine
    command: ["--config", "/etc/nats/permissions.conf", "--store_dir", "/data"]
    environment:
      NEULER_DAEMON_PASSWORD: ${NEULER_DAEMON_PASSWORD:?}
      NEULER_OPERATOR_PASSWORD: ${NEULER_OPERATOR_PASSWORD:?}
      NEULER_SENDER_PASSWORD: ${NEULER_SENDER_PASSWORD:?}
      NEULER_EFFECTOR_PASSWORD: ${NEULER_EFFECTOR_PASSWORD:?}
    volumes:
      - ../nats-permissions.conf:/etc/nats/permissions.conf:ro
      - nats:/data
    ports: ["127.0.0.1:4222:4222"]
    restart: unless-stopped

  neuler:
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    depends_on: [nats]
    environment:
      NATS_URL: nats://nats:4222
      NATS_USER: neuler
      NATS_PASSWORD: ${NEULER_DAEMON_PASSWORD:?}
      NEULER_GENOME: ${NEULER_GENOME:-pet}
      NEULER_LOG__JSON: "true"
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
    volumes:
      - neuler:/var/lib/neuler
    ports: ["127.0.0.1:7422:7422"]
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  nats:
  neuler:
