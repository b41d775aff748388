web: chronos web
worker: chronos worker
