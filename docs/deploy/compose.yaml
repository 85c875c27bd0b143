# One container, with its data in a volume. See ../deployment.md.
name: ordsel

services:
  ordsel:
    build: ../..
    init: true
    restart: unless-stopped
    # Longer than ORDSEL_DRAIN_SECONDS.
    stop_grace_period: 40s
    environment:
      # If empty, a key is made and kept in /data/api-key.
      ORDSEL_API_KEY: ${ORDSEL_API_KEY:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

volumes:
  data:
