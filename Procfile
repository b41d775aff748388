web: env HOST=0.0.0.0 chronos web
worker: chronos worker
