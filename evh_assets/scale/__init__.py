"""Scale-out on Celery, Redis and Postgres. It needs the `scale` extra."""
