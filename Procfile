web: env HOST=0.0.0.0 python -m handlers web
worker: python -m handlers worker
